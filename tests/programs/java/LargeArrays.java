import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;

/**
 * Makes arrays that G1 calls humongous, in a heap of 128 MiB. It prints how many full collections
 * the short-lived ones caused. At the end only those of keep are alive: 8 of 3 MiB.
 */
public class LargeArrays {
    static final int SIZE = (3 << 20) - 64;
    static final byte[][] kept = new byte[8][], held = new byte[16][];
    static volatile Object sink;

    static void keep(int index) {
        kept[index] = new byte[SIZE];
    }

    static void hold(int index) {
        held[index] = new byte[SIZE];
    }

    static void churn() {
        for (int i = 0; i < 400; i++) {
            sink = new byte[SIZE];
            for (int j = 0; j < 2000; j++) sink = new byte[500];
        }
    }

    /** Since JDK 21 this makes G1 slide the arrays together, though they still leave no room. */
    static void askTooMuch() {
        try {
            sink = new byte[100 << 20];
        } catch (OutOfMemoryError expected) {
            sink = null;
        }
    }

    public static void main(String[] args) {
        for (int i = 0; i < kept.length; i++) {
            hold(2 * i);
            hold(2 * i + 1);
            keep(i);
        }
        for (int i = 0; i < held.length; i += 2) held[i] = null;
        churn();
        for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans())
            if (collector.getName().equals("G1 Old Generation")) System.out.println(collector.getCollectionCount());
        askTooMuch();
        java.util.Arrays.fill(held, null);
        System.gc();
    }
}
