import java.io.File;

/** Paces a program, and moves the clock of stepped_clock.c with it where that is loaded. */
public class Clock {
    static long last = System.nanoTime();

    /** It never hurries to make up for a stall, which would outrun the collector. */
    static void step(int milliseconds) throws InterruptedException {
        Thread.sleep(Math.max(0, milliseconds - (System.nanoTime() - last) / 1_000_000));
        last = System.nanoTime();
        new File("clock+" + milliseconds).canRead();
    }
}
