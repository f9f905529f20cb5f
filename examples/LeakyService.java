import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.Deflater;
import java.util.zip.DeflaterOutputStream;

/**
 * A service whose Java heap looks fine while its native memory grows by about 2.5 MiB a second.
 *
 * <pre>
 * heapprof run -o recordings java examples/LeakyService.java [SECONDS]
 * heapprof leaks recordings
 * </pre>
 */
public class LeakyService {
    /** Kept for a statistics page. Each is a small Java object with 256 KiB of zlib behind it. */
    static final List<Deflater> finishedExports = new ArrayList<>();

    static byte[] renderPage(int request) {
        StringBuilder page = new StringBuilder();
        for (int row = 0; row < 200; row++) page.append("order ").append(request * row).append('\n');
        return page.toString().getBytes(StandardCharsets.UTF_8);
    }

    /** Right: the stream makes its own Deflater, and ends it when it is closed. */
    static int compressPage(byte[] page) throws IOException {
        ByteArrayOutputStream body = new ByteArrayOutputStream();
        try (DeflaterOutputStream out = new DeflaterOutputStream(body)) {
            out.write(page);
        }
        return body.size();
    }

    /** The leak: closing a stream does not end a Deflater that it was given. */
    static int compressExport(byte[] page) throws IOException {
        ByteArrayOutputStream body = new ByteArrayOutputStream();
        Deflater deflater = new Deflater(Deflater.BEST_COMPRESSION);
        try (DeflaterOutputStream out = new DeflaterOutputStream(body, deflater)) {
            out.write(page);
        }
        finishedExports.add(deflater);
        return body.size();
    }

    static int handleRequest(int request) throws IOException {
        byte[] page = renderPage(request);
        return request % 10 == 0 ? compressExport(page) : compressPage(page);
    }

    public static void main(String[] args) throws IOException, InterruptedException {
        long seconds = args.length > 0 ? Long.parseLong(args[0]) : 60;
        long end = System.nanoTime() + seconds * 1_000_000_000L;
        System.out.println("serving for " + seconds + " s");
        for (int request = 0; System.nanoTime() - end < 0; request++) {
            handleRequest(request);
            Thread.sleep(10);
        }
    }
}
