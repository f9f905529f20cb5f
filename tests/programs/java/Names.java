import java.nio.ByteBuffer;

/** Allocates on both heaps under names that are hard to spell. The pairs of escapes are U+1D4B3. */
public class Names {
    static volatile Object sink;

    static class $LambdaTable {
        static void gr\u00f6\u00dfe\uD835\uDCB3\uD835\uDCB3() {
            sink = new byte[32 << 20];
            sink = ByteBuffer.allocateDirect(16 << 20);
        }
    }

    public static void main(String[] args) {
        $LambdaTable.gr\u00f6\u00dfe\uD835\uDCB3\uD835\uDCB3();
    }
}
