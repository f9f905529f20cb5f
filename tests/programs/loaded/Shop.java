import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.handler.AbstractHandler;

// A Jetty service with a bounded cache. With "leak", it also keeps a receipt of every order.
// Usage: Shop PORT [leak]
public class Shop extends AbstractHandler {
    private final Map<Integer, byte[]> pages = new LinkedHashMap<>(16, 0.75f, true) {
        @Override
        protected boolean removeEldestEntry(Map.Entry<Integer, byte[]> eldest) {
            return size() > 500;
        }
    };
    private final List<byte[]> receipts = new ArrayList<>();
    private final boolean leaks;

    Shop(boolean leaks) {
        this.leaks = leaks;
    }

    private synchronized byte[] cachedPage(int key) {
        return pages.computeIfAbsent(key, absent -> new byte[8000]);
    }

    private synchronized void keepReceipt() {
        receipts.add(new byte[12000]);
    }

    @Override
    public void handle(String target, Request base, HttpServletRequest request, HttpServletResponse response)
            throws IOException {
        if (leaks) keepReceipt();
        String text = new String(cachedPage(Integer.parseInt(target.substring(1)) % 2000)).repeat(8);
        response.getWriter().print(text.length());
        base.setHandled(true);
    }

    public static void main(String[] arguments) throws Exception {
        Server server = new Server(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0])));
        server.setHandler(new Shop(arguments.length > 1));
        server.setStopAtShutdown(true);
        server.start();
    }
}
