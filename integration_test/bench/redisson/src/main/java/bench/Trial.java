package bench;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.redisson.api.RedissonClient;

/** One job, timed as repeat.go times it. A failure ends the JVM, whose threads may be left waiting. */
final class Trial {
  private static final long TURN_POLL = TimeUnit.MILLISECONDS.toNanos(2);
  private static final ExecutorService THREADS = Executors.newCachedThreadPool();

  private final Job job;
  private final RedissonClient client;
  private final Section section;
  private final CountDownLatch started = new CountDownLatch(1);
  private final CountDownLatch ended = new CountDownLatch(1);
  private final List<Future<Result>> runners = new ArrayList<>();
  private final List<Future<Result>> holders = new ArrayList<>();
  private long start;

  Trial(Job job, RedissonClient client) throws IOException {
    this.job = job;
    this.client = client;
    this.section = new Section(job.section(), job.limit());
  }

  Result prepare() throws InterruptedException {
    CountDownLatch ready = new CountDownLatch(job.holders() + job.goroutines());
    for (int i = 0; i < job.holders(); i++) {
      holders.add(spawn(() -> {
        Cycle.of(client, job, job.holderKind(), job.name()).run(exclusive -> {
          ready.countDown();
          ended.await();
        });
        return new Result();
      }));
    }
    for (int i = 0; i < job.goroutines(); i++) {
      String name = job.nameFor(i);
      runners.add(spawn(() -> {
        Runner runner = new Runner(name);
        ready.countDown();
        started.await();
        return runner.repeat();
      }));
    }
    ready.await();
    return new Result();
  }

  Result run() throws InterruptedException, ExecutionException {
    long compiledBefore = compileNanos();
    start = System.nanoTime();
    started.countDown();
    Result total = sum(runners);
    total.elapsed = sinceStart();
    total.compiling = compileNanos() - compiledBefore;
    return total;
  }

  Result end() throws InterruptedException, ExecutionException {
    ended.countDown();
    return sum(holders);
  }

  private final class Runner implements Cycle.Inside {
    private final Result result = new Result();
    private final boolean takesTurns = job.mode().equals("turns");
    private final long holderId = job.process() + 1;
    private final String name;
    private Cycle cycle;
    private long askedAt;

    Runner(String name) {
      this.name = name;
      cycle = Cycle.of(client, job, job.kind(), name);
    }

    Result repeat() throws InterruptedException {
      askedAt = sinceStart();
      while (true) {
        if (job.naming().equals("fresh")) {
          cycle = Cycle.of(client, job, job.kind(), name + ":" + Long.toString(result.cycles, 36));
        }
        cycle.run(this);
        result.cycles++;
        while (takesTurns && section.get(Section.LAST_HOLDER) == holderId && sinceStart() < job.duration()) {
          pause(TURN_POLL);
        }
        askedAt = sinceStart();
        if (askedAt >= job.duration()) {
          return result;
        }
        result.timely++;
      }
    }

    @Override
    public void run(boolean exclusive) {
      if (job.onOneName()) {
        section.enter(exclusive);
      }
      result.worstWait = Math.max(result.worstWait, sinceStart() - askedAt);
      if (takesTurns) {
        takeTurn();
      } else {
        pause(job.inside());
      }
      if (job.onOneName()) {
        section.leave(exclusive);
      }
    }

    private void takeTurn() {
      long leftAt = section.get(Section.LEFT_AT);
      if (leftAt != 0) {
        result.wakeUps.add(unixNanos() - leftAt);
      }
      section.set(Section.LAST_HOLDER, holderId);
      pause(job.inside() + ThreadLocalRandom.current().nextLong(TURN_POLL));
      section.set(Section.LEFT_AT, unixNanos());
    }
  }

  private static Future<Result> spawn(Callable<Result> work) {
    return THREADS.submit(() -> {
      try {
        return work.call();
      } catch (Exception e) {
        e.printStackTrace();
        System.exit(1);
        throw e;
      }
    });
  }

  private static Result sum(List<Future<Result>> parts) throws InterruptedException, ExecutionException {
    Result total = new Result();
    for (Future<Result> part : parts) {
      total.add(part.get());
    }
    return total;
  }

  /** parkNanos alone may return at once, on a permit left over from an earlier wait. */
  private static void pause(long nanos) {
    long until = System.nanoTime() + nanos;
    for (long left = nanos; left > 0; left = until - System.nanoTime()) {
      LockSupport.parkNanos(left);
    }
  }

  private long sinceStart() {
    return System.nanoTime() - start;
  }

  private static long compileNanos() {
    return TimeUnit.MILLISECONDS.toNanos(ManagementFactory.getCompilationMXBean().getTotalCompilationTime());
  }

  private static long unixNanos() {
    Instant now = Instant.now();
    return TimeUnit.SECONDS.toNanos(now.getEpochSecond()) + now.getNano();
  }
}
