import java.util.ArrayList;
import java.util.List;

/** Fills the Java heap, with a pause of so many milliseconds after each 256 KiB, amid garbage. */
public class Hoarder {
    static final List<byte[]> sessions = new ArrayList<>();
    static volatile Object sink;

    static void rememberSession() {
        for (int i = 0; i < 16; i++) sessions.add(new byte[16 << 10]);
    }

    static void renderPage() {
        for (int i = 0; i < 256; i++) sink = new byte[4 << 10];
    }

    public static void main(String[] args) throws InterruptedException {
        for (long pause = Long.parseLong(args[0]); ; Thread.sleep(pause)) {
            renderPage();
            rememberSession();
        }
    }
}
