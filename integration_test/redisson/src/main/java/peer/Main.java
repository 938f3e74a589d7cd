package peer;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.invoke.MethodType;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.redisson.api.RLock;

/**
 * Calls Redisson's methods by name, for a test in another language.
 *
 * <p>Each line of standard input is one call, with tabs between its fields:
 * {@code id thread object method argument...}. The answer is {@code id ok value} or
 * {@code id error exception}. Calls on one thread run in order, and that thread owns what they lock.
 * A result that is no number, boolean or string is kept, and the answer is its handle.
 * Handle 0 is {@link Root}. A line with only a thread ends that thread.
 */
public final class Main {
  private static final PrintStream OUT = new PrintStream(System.out, true, UTF_8);
  private static final Map<String, Object> OBJECTS = new ConcurrentHashMap<>(Map.of("0", new Root()));
  private static final AtomicInteger HANDLES = new AtomicInteger();

  public static void main(String[] args) throws IOException {
    Map<String, ExecutorService> threads = new HashMap<>();
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line; (line = in.readLine()) != null; ) {
      String[] fields = line.split("\t");
      if (fields.length == 1) {
        threads.remove(line).shutdown();
        continue;
      }
      threads.computeIfAbsent(fields[1], name -> Executors.newSingleThreadExecutor())
          .execute(() -> OUT.println(fields[0] + "\t" + answer(fields)));
    }
    // The test has gone, so this process must not outlive it and go on renewing.
    Runtime.getRuntime().halt(0);
  }

  private static String answer(String[] fields) {
    try {
      Object[] arguments = Arrays.stream(fields).skip(4).map(Main::decode).toArray();
      return "ok\t" + encode(invoke(OBJECTS.get(fields[2]), fields[3], arguments));
    } catch (Exception e) {
      Throwable cause = e instanceof InvocationTargetException ? e.getCause() : e;
      return "error\t" + cause.toString().replace('\n', ' ');
    }
  }

  /** An argument is a letter for its type, then its value. */
  private static Object decode(String argument) {
    String value = argument.substring(1);
    return switch (argument.charAt(0)) {
      case 's' -> value;
      case 'i' -> Integer.valueOf(value);
      case 'l' -> Long.valueOf(value);
      case 'u' -> TimeUnit.valueOf(value);
      case 'd' -> Duration.ofMillis(Long.parseLong(value));
      case 'o' -> OBJECTS.get(value);
      case 'a' -> Arrays.stream(value.split(",")).map(OBJECTS::get).toArray(RLock[]::new);
      default -> throw new IllegalArgumentException(argument);
    };
  }

  private static String encode(Object result) {
    if (result == null || result instanceof Number || result instanceof Boolean || result instanceof String) {
      return String.valueOf(result);
    }
    String handle = String.valueOf(HANDLES.incrementAndGet());
    OBJECTS.put(handle, result);
    return handle;
  }

  private static Object invoke(Object target, String name, Object... arguments) throws ReflectiveOperationException {
    for (Method method : target.getClass().getMethods()) {
      if (method.getName().equals(name) && accepts(method, arguments)) {
        return method.invoke(target, arguments);
      }
    }
    throw new NoSuchMethodException(target.getClass().getName() + "." + name + List.of(arguments));
  }

  private static boolean accepts(Method method, Object[] arguments) {
    MethodType boxed = MethodType.methodType(void.class, method.getParameterTypes()).wrap();
    return boxed.parameterCount() == arguments.length
        && IntStream.range(0, arguments.length).allMatch(i -> boxed.parameterType(i).isInstance(arguments[i]));
  }
}
