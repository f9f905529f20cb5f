import java.util.ArrayList;
import java.util.List;

/** Keeps 64 MiB, lets go of 128 MiB, collects, and then idles until its input ends. */
public class Lifetimes {
    static class Order {
        long a, b, c, d, e, f; // 64 bytes with the header
    }

    static final Order[] kept = new Order[1 << 20];
    static List<int[][]> dropped = new ArrayList<>();

    static void keep() {
        for (int i = 0; i < kept.length; i++) kept[i] = new Order(); // line of keep
    }

    static void drop() {
        for (int i = 0; i < 128; i++) dropped.add(new int[1 << 18][]);
    }

    public static void main(String[] args) throws Exception {
        keep();
        drop();
        dropped = null;
        System.gc();
        System.out.println("idle");
        System.in.read();
    }
}
