import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.zip.Deflater;

/**
 * Everything at once, for as many rounds as the argument says: threads that start and end, virtual
 * ones where there are any, hot code, forced collections, and classes that are loaded and unloaded.
 * It prints a sum of the work, and then exits under threads that are still busy.
 */
public class Stress {
    public static volatile Object sink;

    public static class Plugin implements Callable<Long> {
        @Override
        public Long call() {
            sink = new byte[1 << 20];
            return (long) ByteBuffer.allocateDirect(1 << 20).capacity();
        }
    }

    static class Loader extends ClassLoader {
        Class<?> define(byte[] code) {
            return defineClass(null, code, 0, code.length);
        }
    }

    static byte[] codeOf(Class<?> type) throws Exception {
        try (InputStream in = type.getResourceAsStream(type.getName() + ".class")) {
            ByteArrayOutputStream out = new ByteArrayOutputStream();
            for (int next; (next = in.read()) >= 0;) out.write(next);
            return out.toByteArray();
        }
    }

    @SuppressWarnings("unchecked")
    static long runPlugin(byte[] code) throws Exception {
        return ((Callable<Long>) new Loader().define(code).getConstructor().newInstance()).call();
    }

    static long compress() {
        Deflater deflater = new Deflater();
        deflater.setInput(new byte[256]);
        deflater.finish();
        long size = deflater.deflate(new byte[256]);
        deflater.end();
        return size;
    }

    static long churn(int depth) {
        if (depth > 0) return churn(depth - 1);
        long sum = 0;
        for (int i = 0; i < 2000; i++) {
            int[] numbers = new int[i % 100];
            sink = numbers;
            sum += numbers.length + (i % 100 == 0 ? compress() : 0);
        }
        Thread.yield();
        return sum;
    }

    static ExecutorService newThreads() throws Exception {
        try {
            Method virtual = Executors.class.getMethod("newVirtualThreadPerTaskExecutor");
            return (ExecutorService) virtual.invoke(null);
        } catch (NoSuchMethodException beforeJava21) {
            return Executors.newCachedThreadPool();
        }
    }

    static long round(ExecutorService threads, byte[] plugin) throws Exception {
        List<Future<Long>> results = new ArrayList<>();
        for (int depth : new int[] {0, 5, 50, 500}) {
            results.add(threads.submit(() -> churn(depth)));
            results.add(threads.submit(() -> runPlugin(plugin)));
        }
        System.gc();
        long sum = 0;
        for (Future<Long> result : results) sum += result.get();
        threads.shutdown();
        return sum;
    }

    public static void main(String[] args) throws Exception {
        byte[] plugin = codeOf(Plugin.class);
        long sum = 0;
        for (int i = 0; i < Integer.parseInt(args[0]); i++)
            sum += round(i % 2 == 0 ? newThreads() : Executors.newFixedThreadPool(8), plugin);
        System.out.println(sum);
        for (int i = 0; i < 2; i++) new Thread(() -> { while (true) churn(10); }).start();
        churn(0);
        System.exit(7);
    }
}
