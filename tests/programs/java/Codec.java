import java.util.function.IntConsumer;

/** Leaks 64 MiB through a JNI library, whose path is the argument, from code that has been compiled. */
public class Codec {
    static native void openContext(int size);

    static void decode(int size) {
        for (
            int i = 0;
            i < 1;
            // The bytecodes of the next line come last, so the line table has to step backwards.
            i++) {
            openContext(size); // line of decode
        }
    }

    public static void main(String[] args) {
        System.load(args[0]);
        IntConsumer decoder = size -> decode(size);
        for (int i = 0; i < 100_000; i++) decoder.accept(i < 100_000 - 16 ? 0 : 4 << 20);
    }
}
