import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.util.*;
import java.util.concurrent.*;

/** Keeps memory in every way that Java offers, each with its own number of MiB. Prints "ready",
 *  and answers each line of its input. */
public class Keepers {
    static final int PER_MIB = 256;

    static class Order {
        final String id;
        final byte[] body;

        Order(String id, byte[] body) {
            this.id = id;
            this.body = body;
        }
    }

    static class Audit {
        final Deque<Order> trail = new LinkedList<>();
    }

    static class Link {
        Link next;
        Order order;
    }

    static class Worker extends Thread {
        final Queue<Order> backlog = fill(new LinkedBlockingQueue<>(), 3);

        @Override
        public void run() {
            for (;;) java.util.concurrent.locks.LockSupport.park();
        }
    }

    /** Loaded a second time, by a loader that is then forgotten. */
    public static class Plugin {
        static final List<byte[]> DATA = new ArrayList<>();

        public Plugin() {
            for (int i = 0; i < 9; i++) DATA.add(new byte[1 << 20]);
        }
    }

    static class PluginLoader extends ClassLoader {
        Object load() throws Exception {
            ByteArrayOutputStream code = new ByteArrayOutputStream();
            try (InputStream in = Keepers.class.getResourceAsStream("Keepers$Plugin.class")) {
                for (int next; (next = in.read()) >= 0;) code.write(next);
            }
            return defineClass("Keepers$Plugin", code.toByteArray(), 0, code.size()).getConstructor().newInstance();
        }
    }

    // Each is packed differently by some JVM.
    static class Tiny { byte a; }
    static class Wide extends Tiny { long b; Object c; }
    static class Mixed extends Wide { short d; }
    static class Last extends Mixed { byte e; double f; Object g; }

    static final Map<String, Order> ORDERS = new HashMap<>();
    static final Map<Integer, Order> SORTED = new TreeMap<>();
    static final Map<Integer, Order> RECENTLY_USED = Collections.synchronizedMap(new LinkedHashMap<>());
    static final Set<Order> OPEN = ConcurrentHashMap.newKeySet();
    static final Audit AUDIT = new Audit();
    static final ThreadLocal<List<Order>> RECENT = ThreadLocal.withInitial(ArrayList::new);
    static final List<Order> LEFT = new ArrayList<>(), RIGHT = new ArrayList<>();
    static final List<Object> LISTENERS = new ArrayList<>(), WATCHERS = new ArrayList<>(), SHAPES = new ArrayList<>();
    static final List<ByteBuffer> SLICES = new ArrayList<>();
    static SoftReference<List<Order>> spare;
    static Link chain;
    static final Map<Object, Object[]> PAIRS = new WeakHashMap<>();

    static Order readOrder() {
        return new Order(new String("secret-value"), new byte[4000]);
    }

    static Order copyOrder() {
        return new Order(new String("secret-value"), new byte[4000]);
    }

    static <T extends Collection<Order>> T fill(T orders, int mib) {
        for (int i = 0; i < mib * PER_MIB; i++) orders.add(copyOrder());
        return orders;
    }

    static ByteBuffer sliceOfNewBuffer() {
        return ByteBuffer.allocateDirect(1 << 20).slice();
    }

    static void keepAll() throws Exception {
        for (int i = 0; i < 12 * PER_MIB; i++) ORDERS.put("secret-key-" + i, readOrder());
        for (Order order : ORDERS.values()) WATCHERS.add(new WeakReference<>(order));
        for (int i = 0; i < 2 * PER_MIB; i++) {
            SORTED.put(i, copyOrder());
            RECENTLY_USED.put(i, copyOrder());
            Link link = new Link();
            link.next = chain;
            link.order = copyOrder();
            chain = link;
        }
        for (int i = 0; i < 100; i++) {
            Object key = new Object();
            PAIRS.put(key, new Object[] {key, new long[300]});
        }
        fill(OPEN, 2);
        fill(AUDIT.trail, 8);
        fill(RECENT.get(), 4);
        RIGHT.addAll(fill(LEFT, 5));
        spare = new SoftReference<>(fill(new ArrayList<>(), 7));
        LISTENERS.add(new PluginLoader().load());
        for (int i = 0; i < 10; i++) SLICES.add(sliceOfNewBuffer());
        for (int i = 0; i < 100; i++) Collections.addAll(SHAPES, new Tiny(), new Wide(), new Mixed(), new Last(), new Last[i]);
        Thread worker = new Worker();
        worker.setName("secret-thread");
        worker.setDaemon(true);
        worker.start();
    }

    /** Allocates nothing while it waits, so that two counts of its heap agree. */
    static void answer(List<Order> pending) throws Exception {
        System.out.println("ready");
        for (int next; (next = System.in.read()) >= 0;)
            if (next == '\n') System.out.println("alive " + pending.size());
    }

    public static void main(String[] args) throws Exception {
        keepAll();
        List<Order> pending = fill(new ArrayList<>(), 6);
        answer(pending);
        System.out.println(pending.size());
    }
}
