import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;

/** A Java agent that redefines Stress again and again while it runs. */
public class Redefiner {
    public static void premain(String options, Instrumentation instrumentation) throws Exception {
        ClassDefinition same = new ClassDefinition(Stress.class, Stress.codeOf(Stress.class));
        instrumentation.redefineClasses(same);
        Thread thread = new Thread(() -> {
            try {
                for (int i = 0; i < 50; i++) {
                    Thread.sleep(20);
                    instrumentation.redefineClasses(same);
                }
            } catch (Exception failure) {
                throw new IllegalStateException(failure);
            }
        });
        thread.setDaemon(true);
        thread.start();
    }
}
