import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;

/**
 * Collects for over a second by the JVM's own clock. Prints the JVM's count and milliseconds, and the
 * milliseconds that it waited for them.
 */
public class Collector {
    static volatile Object sink;

    public static void main(String[] args) {
        long count = 0, milliseconds = 0, waited = 0;
        while (milliseconds < 1100) {
            sink = new byte[1 << 20];
            long before = System.nanoTime();
            System.gc();
            waited += System.nanoTime() - before;
            count = milliseconds = 0;
            for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans()) {
                count += collector.getCollectionCount();
                milliseconds += collector.getCollectionTime();
            }
        }
        System.out.println(count + " " + milliseconds + " " + waited / 1_000_000);
    }
}
