package bench;

import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.redisson.api.RCountDownLatch;
import org.redisson.api.RFencedLock;
import org.redisson.api.RLock;
import org.redisson.api.RPermitExpirableSemaphore;
import org.redisson.api.RReadWriteLock;
import org.redisson.api.RedissonClient;

/** Acquires, runs the critical section, and releases. */
interface Cycle {
  int PERMIT_LEASE_SECONDS = 30;

  interface Inside {
    void run(boolean exclusive) throws InterruptedException;
  }

  void run(Inside inside) throws InterruptedException;

  static Cycle of(RedissonClient client, Job job, String kind, String name) {
    return switch (kind) {
      case "lock" -> lock(client.getLock(name), true);
      case "nested" -> nested(client.getLock(name), job.size());
      case "fenced" -> fenced(client.getFencedLock(name));
      case "fair" -> lock(client.getFairLock(name), true);
      case "readwrite" -> readWrite(client.getReadWriteLock(name), job.size());
      case "semaphore" -> permit(client.getPermitExpirableSemaphore(name), job.limit());
      case "latch" -> latch(client.getCountDownLatch(name), job.size());
      case "busy" -> busy(client.getLock(name));
      case "multi" -> lock(client.getMultiLock(
          IntStream.range(0, job.size()).mapToObj(i -> client.getLock(name + ":" + i)).toArray(RLock[]::new)), true);
      default -> throw new IllegalArgumentException("no such cycle: " + kind);
    };
  }

  private static Cycle lock(RLock lock, boolean exclusive) {
    return inside -> {
      lock.lock();
      inside.run(exclusive);
      lock.unlock();
    };
  }

  private static Cycle nested(RLock lock, int depth) {
    Cycle outer = lock(lock, true);
    if (depth == 1) {
      return outer;
    }
    Cycle inner = nested(lock, depth - 1);
    return inside -> outer.run(exclusive -> inner.run(inside));
  }

  private static Cycle fenced(RFencedLock lock) {
    return inside -> {
      lock.lockAndGetToken();
      inside.run(true);
      lock.unlock();
    };
  }

  private static Cycle readWrite(RReadWriteLock lock, int writePercent) {
    Cycle read = lock(lock.readLock(), false);
    Cycle write = lock(lock.writeLock(), true);
    return inside -> (ThreadLocalRandom.current().nextInt(100) < writePercent ? write : read).run(inside);
  }

  private static Cycle permit(RPermitExpirableSemaphore permits, int limit) {
    permits.trySetPermits(limit);
    return inside -> {
      String id = permits.acquire(PERMIT_LEASE_SECONDS, TimeUnit.SECONDS);
      inside.run(false);
      permits.release(id);
    };
  }

  private static Cycle latch(RCountDownLatch latch, int count) {
    return inside -> {
      if (!latch.trySetCount(count)) {
        throw new IllegalStateException("the latch was not set");
      }
      inside.run(true);
      for (int i = 0; i < count; i++) {
        latch.countDown();
      }
      latch.await();
    };
  }

  private static Cycle busy(RLock lock) {
    return inside -> {
      if (lock.tryLock()) {
        throw new IllegalStateException("exclusion broken: a held lock was granted");
      }
    };
  }
}
