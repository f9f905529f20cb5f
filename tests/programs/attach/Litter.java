import java.io.File;
import java.io.IOException;

// When asked, makes garbage for 5 s by stepped_clock.c, and so touches the young generation for the first time.
public class Litter {
    static volatile byte[] latest;

    public static void main(String[] arguments) throws IOException {
        for (System.out.println("ready"); System.in.read() >= 0; System.out.println("done")) {
            for (int i = 0; i < 2500; i++) {
                latest = new byte[20000];
                new File("clock+2").canRead();
            }
        }
    }
}
