package peer;

import java.util.concurrent.atomic.AtomicLong;
import org.redisson.api.RAtomicLong;
import org.redisson.api.RLock;
import org.redisson.api.RPermitExpirableSemaphore;
import org.redisson.api.RSemaphore;

/**
 * Passes through a guarded room again and again. Each visitor adds its weight to the room's load,
 * which must never exceed the capacity. One that fills the room also counts its visit, with a read
 * and a write that only the guard keeps together.
 */
public final class Worker {
  private final Object guard;
  private final RAtomicLong load;
  private final RAtomicLong count;
  private final int weight;
  private final int capacity;
  private final AtomicLong visits = new AtomicLong();
  private volatile boolean stopped;

  Worker(Object guard, RAtomicLong load, RAtomicLong count, int weight, int capacity) {
    this.guard = guard;
    this.load = load;
    this.count = count;
    this.weight = weight;
    this.capacity = capacity;
  }

  public void run() throws InterruptedException {
    while (!stopped) {
      Runnable release = acquire();
      try {
        visit();
      } finally {
        release.run();
      }
    }
  }

  public void stop() {
    stopped = true;
  }

  public long visits() {
    return visits.get();
  }

  private Runnable acquire() throws InterruptedException {
    if (guard instanceof RLock lock) {
      lock.lock();
      return lock::unlock;
    }
    if (guard instanceof RSemaphore semaphore) {
      semaphore.acquire();
      return semaphore::release;
    }
    RPermitExpirableSemaphore permits = (RPermitExpirableSemaphore) guard;
    String permit = permits.acquire();
    return () -> permits.release(permit);
  }

  private void visit() {
    long inside = load.addAndGet(weight);
    if (weight == capacity) {
      count.set(count.addAndGet(0) + 1); // get() may be answered by a replica
    }
    load.addAndGet(-weight);
    if (inside > capacity) {
      throw new IllegalStateException("a load of " + inside + " in a room for " + capacity);
    }
    visits.incrementAndGet();
  }
}
