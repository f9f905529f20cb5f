import java.util.TreeSet;

/** Prints what a program could notice of a profiler in its JVM. */
public class Observer {
    static volatile Object sink;

    public static void main(String[] args) {
        TreeSet<String> threads = new TreeSet<>();
        for (Thread thread : Thread.getAllStackTraces().keySet()) threads.add(thread.getName());
        System.out.println(threads + " " + Thread.activeCount() + " " + new Thread().getName());
        // A race in JDK 11's own start-up draws one hash more or less. Both ways meet at a round one.
        if (System.getProperty("java.specification.version").equals("11")) {
            while (new Object().hashCode() % 16 != 0) {}
        }
        for (int i = 0; i < 1000; i++) sink = new byte[64 << 10];
        System.out.println(new Object().hashCode());
    }
}
