// Makes garbage slowly, so that the young generation is touched for the first time.
public class Litter {
    static volatile byte[] latest;

    public static void main(String[] arguments) throws InterruptedException {
        System.out.println("ready");
        for (;;) {
            latest = new byte[20000];
            Thread.sleep(2);
        }
    }
}
