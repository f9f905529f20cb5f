import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.util.*;
import java.util.concurrent.*;
import java.util.zip.*;

/** As analysis/mended.c, in Java. Usage: Mended NAME [mended] */
public class Mended {
    static boolean mended;
    static final List<Object> kept = new ArrayList<>();
    static final ExecutorService shared = Executors.newFixedThreadPool(1);
    static volatile Object sink;

    static void notifyAsync() {
        (mended ? shared : Executors.newFixedThreadPool(1)).submit(() -> {});
    }

    static void compress() {
        byte[] input = new byte[1 << 16], output = new byte[1 << 10];
        for (int i = 0; i < 600; i++) {
            Deflater deflater = new Deflater(1);
            deflater.setInput(input);
            deflater.deflate(output);
            if (mended) deflater.end();
            kept.add(deflater);
        }
    }

    static void decompress() throws Exception {
        byte[] packed = new byte[1 << 10], output = new byte[1 << 15];
        Deflater deflater = new Deflater();
        deflater.setInput(new byte[1 << 16]);
        deflater.finish();
        deflater.deflate(packed);
        deflater.end();
        for (int i = 0; i < 2000; i++) {
            Inflater inflater = new Inflater();
            inflater.setInput(packed);
            inflater.inflate(output);
            if (mended) inflater.end();
            kept.add(inflater);
        }
    }

    static void takeBuffers() {
        for (int i = 0; i < (mended ? 2 : 48); i++) kept.add(ByteBuffer.allocateDirect(1 << 20));
    }

    static void growPool() {
        for (int i = 0; i < (mended ? 1 : 5); i++) kept.add(ByteBuffer.allocateDirect(16 << 20));
    }

    static void takeUnsafely() throws Exception {
        Field field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        sun.misc.Unsafe unsafe = (sun.misc.Unsafe) field.get(null);
        for (int i = 0; i < 48; i++) {
            long block = unsafe.allocateMemory(1 << 20);
            unsafe.setMemory(block, 1 << 20, (byte) 1);
            if (mended) unsafe.freeMemory(block);
        }
    }

    static void fillHeap() {
        for (int i = 0; i < 400_000; i++) kept.add(new byte[112]);
        for (long end = System.nanoTime() + 2_000_000_000L; System.nanoTime() < end; ) {
            kept.set(ThreadLocalRandom.current().nextInt(kept.size()), new byte[112]);
        }
    }

    public static void main(String[] arguments) throws Exception {
        mended = arguments.length > 1;
        boolean repeats = arguments[0].equals("notifyAsync");
        switch (arguments[0]) {
            case "compress" -> compress();
            case "decompress" -> decompress();
            case "takeBuffers" -> takeBuffers();
            case "growPool" -> growPool();
            case "takeUnsafely" -> takeUnsafely();
            case "fillHeap" -> fillHeap();
            default -> {}
        }
        for (int round = 0; round < 200; round++) {
            if (repeats) notifyAsync();
            Thread.sleep(25);
        }
        System.exit(0);
    }
}
