package bench;

import java.util.List;
import java.util.Map;

/** The fields of the Go package worker's Job that Redisson's rows use. Times are nanoseconds. */
record Job(
    String kind, String mode, String naming, int goroutines, int size, int limit, long inside,
    int holders, String holderKind,
    Target target, String name, long duration, int process, String section) {

  record Target(String topology, List<String> addrs, Map<String, String> via) {}

  boolean onOneName() {
    return naming.equals("one");
  }

  String nameFor(int thread) {
    return onOneName() ? name : name + ":" + process + ":" + thread;
  }
}
