import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * On each empty line of its input, keeps 40 MB of arrays and 8 MiB of native memory, and drops 40 MB.
 * On any other, it only shows whether its heap is being sampled.
 */
public class Hoard {
    static final List<Object> kept = new ArrayList<>();
    static volatile Object last;

    static void keep() {
        for (int i = 0; i < 10_000; i++) kept.add(new byte[4000 - 16]);
    }

    static void drop() {
        for (int i = 0; i < 10_000; i++) last = new byte[4000 - 16];
    }

    static void keepNative() {
        kept.add(ByteBuffer.allocateDirect(8 << 20));
    }

    static void probe() {
        last = new byte[1 << 20];
    }

    public static void main(String[] arguments) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ready");
        for (String line; (line = input.readLine()) != null; ) {
            if (!line.isEmpty()) {
                probe();
                continue;
            }
            drop();
            keep();
            keepNative();
            System.gc();
            System.out.println("done");
        }
    }
}
