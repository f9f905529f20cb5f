import java.lang.ref.SoftReference;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Timer;
import java.util.TimerTask;
import java.util.WeakHashMap;
import java.util.function.IntSupplier;

/** Keeps 3 MiB in each of several fields that the compiler or the JDK made. */
public class Captors {
    static final int SIZE = 3 << 20;
    static final List<IntSupplier> TASKS = new ArrayList<>();
    static final Map<Object, byte[]> EXTRAS = new WeakHashMap<>();
    static final List<ByteBuffer> SLICES = new ArrayList<>();
    static final SoftReference<byte[]> CACHED = new SoftReference<>(new byte[SIZE]);

    enum Registry {
        INSTANCE;

        final byte[] table = new byte[SIZE];
    }

    static void keep() {
        byte[] body = new byte[SIZE];
        TASKS.add(() -> body.length);
        EXTRAS.put(Registry.INSTANCE, new byte[SIZE]);
        SLICES.add(ByteBuffer.allocateDirect(SIZE).slice());
        byte[] report = new byte[SIZE];
        new Timer().schedule(new TimerTask() {
            @Override
            public void run() {
                System.out.println(report.length);
            }
        }, Integer.MAX_VALUE);
    }

    public static void main(String[] arguments) {
        keep();
        System.out.println("ready");
    }
}
