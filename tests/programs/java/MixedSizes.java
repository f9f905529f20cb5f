/** Four sizes of array in turn, 2 GiB of each, which HotSpot's own sampler miscounts before JDK 25. */
public class MixedSizes {
    static final int HEADER = 16;
    static volatile Object sink;

    static void small() {
        for (int i = 0; i < 4096; i++) sink = new byte[64 - HEADER];
    }

    static void medium() {
        for (int i = 0; i < 16; i++) sink = new byte[(16 << 10) - HEADER];
    }

    static void large() {
        sink = new byte[(256 << 10) - HEADER];
    }

    static void huge() {
        sink = new byte[(4 << 20) - HEADER];
    }

    public static void main(String[] args) {
        for (int i = 0; i < 8192; i++) {
            small();
            medium();
            large();
            if (i % 16 == 0) huge();
        }
    }
}
