package bench;

import java.util.ArrayList;
import java.util.List;

/** The Go package worker's Result. Times are nanoseconds. */
final class Result {
  long cycles;
  long timely;
  long elapsed;
  long worstWait;
  long compiling;
  final List<Long> wakeUps = new ArrayList<>();

  void add(Result part) {
    cycles += part.cycles;
    timely += part.timely;
    worstWait = Math.max(worstWait, part.worstWait);
    wakeUps.addAll(part.wakeUps);
  }
}
