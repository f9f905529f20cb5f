import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Meets the OutOfMemoryError that its argument names. loadIndex always holds 16 MiB first. */
public class Starving {
    static final List<Object> KEPT = new ArrayList<>();
    static volatile Object sink;

    static class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) {
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    static void loadIndex() {
        for (int i = 0; i < 256; i++) KEPT.add(new byte[64 << 10]);
    }

    static void keepRow() {
        KEPT.add(new byte[4096]);
    }

    static void render() {
        sink = new byte[16384];
    }

    static void readFrame(int size) {
        sink = new byte[size];
    }

    static void keepBuffer() {
        KEPT.add(ByteBuffer.allocateDirect(1 << 20));
    }

    static void reload(byte[] bytes, boolean keeps) {
        Class<?> plugin = new Loader().define(bytes);
        if (keeps) KEPT.add(plugin);
    }

    static void startWorker() {
        new Thread(null, () -> {}, "worker", 1L << 46).start();
    }

    static byte[] ownClass() throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (InputStream in = Starving.class.getResourceAsStream("Starving.class")) {
            for (int next; (next = in.read()) >= 0; ) bytes.write(next);
        }
        return bytes.toByteArray();
    }

    /** 5,000 a second. */
    static void reloadFor(int seconds, boolean keeps) throws Exception {
        byte[] bytes = ownClass();
        for (int round = 1; round <= seconds * 50; round++) {
            for (int i = 0; i < 100; i++) reload(bytes, keeps);
            Clock.step(20);
        }
    }

    public static void main(String[] arguments) throws Exception {
        loadIndex();
        switch (arguments[0]) {
            case "heap":
                for (;;) {
                    keepRow();
                    render();
                }
            case "huge":
                readFrame(1 << 30);
                break;
            case "caught":
                try {
                    readFrame(1 << 30);
                } catch (OutOfMemoryError error) {
                    System.out.println("too large");
                }
                break;
            case "array":
                readFrame(Integer.MAX_VALUE);
                break;
            case "direct":
                for (;;) keepBuffer();
            case "thread":
                startWorker();
                break;
            case "classes":
                for (byte[] bytes = ownClass(); ; ) reload(bytes, true);
            default:
                reloadFor(Integer.parseInt(arguments[1]), arguments[0].equals("keep-loaders"));
        }
    }
}
