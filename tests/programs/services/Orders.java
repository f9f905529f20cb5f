import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.PooledByteBufAllocator;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.handler.AbstractHandler;

// A Jetty service. Usage: Orders PORT [audit] [buffer]
//   audit   keeps every order, all of which Jackson allocates
//   buffer  forgets to release one of Netty's pooled buffers for each request
public class Orders extends AbstractHandler {
    static final ObjectMapper JSON = new ObjectMapper();
    static final Queue<JsonNode> AUDIT = new ConcurrentLinkedQueue<>();
    static String bugs;

    static JsonNode readOrder(HttpServletRequest request) throws IOException {
        return JSON.readTree(request.getInputStream());
    }

    static void encodeHeader() {
        PooledByteBufAllocator.DEFAULT.directBuffer(16384).writeInt(1).release();
    }

    static void encodeReceipt() {
        ByteBuf buffer = PooledByteBufAllocator.DEFAULT.directBuffer(65536).writeInt(1);
        if (!bugs.contains("buffer")) buffer.release();
    }

    @Override
    public void handle(String target, Request base, HttpServletRequest request, HttpServletResponse response) throws IOException {
        if (target.equals("/collect")) {
            System.gc();
        } else {
            JsonNode order = readOrder(request);
            if (bugs.contains("audit")) AUDIT.add(order);
            encodeHeader();
            encodeReceipt();
        }
        response.getWriter().print("ok");
        base.setHandled(true);
    }

    public static void main(String[] arguments) throws Exception {
        bugs = String.join(" ", arguments);
        Server server = new Server(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0])));
        server.setHandler(new Orders());
        server.start();
        System.out.println("listening");
    }
}
