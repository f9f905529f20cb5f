import java.util.ArrayList;
import java.util.List;

/**
 * A healthy service: a ring of 16 MB of sessions, which live long enough to be promoted, among
 * short-lived garbage. With "leak", audit keeps 6 MB a second, and with "mixed", openSession keeps
 * one session in five. It works for the given seconds, says "idle", and waits until its input ends.
 */
public class Sessions {
    static final byte[][] RING = new byte[2000][];
    static final List<byte[]> LOG = new ArrayList<>();
    static volatile Object sink;

    static void openSession(int number, boolean keeps) {
        byte[] session = RING[number % RING.length] = new byte[8192];
        if (keeps) LOG.add(session);
    }

    static void render() {
        sink = new byte[60000];
    }

    static void audit() {
        LOG.add(new byte[3000]);
    }

    public static void main(String[] arguments) throws Exception {
        String fault = arguments.length > 1 ? arguments[1] : "";
        for (int round = 1, number = 0; round <= Integer.parseInt(arguments[0]) * 100; round++) {
            for (int i = 0; i < 20; i++) {
                openSession(++number, fault.equals("mixed") && i % 5 == 0);
                render();
                if (fault.equals("leak")) audit();
            }
            Clock.step(10);
        }
        System.out.println("idle");
        while (System.in.read() >= 0) continue;
    }
}
