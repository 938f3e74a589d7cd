package bench;

import java.util.List;
import java.util.Map;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.BaseConfig;
import org.redisson.config.BaseMasterSlaveServersConfig;
import org.redisson.config.Config;
import org.redisson.config.ReadMode;
import org.redisson.misc.RedisURI;

/** Sets Redisson up at its best, and silent while idle: its pings would count against others. */
final class Clients {
  private static final int AMPLE_POOL = 300;
  private static final int HOUR_MILLIS = 3_600_000;
  private static final int REPLY_MILLIS = 30_000;
  private static final int ATTEMPTS = 20;

  static RedissonClient connect(Job.Target target) {
    Map<String, String> via = target.via() == null ? Map.of() : target.via();
    List<String> urls = target.addrs().stream().map(a -> "redis://" + via.getOrDefault(a, a)).toList();
    Config config = new Config();
    config.setNettyThreads(Runtime.getRuntime().availableProcessors());
    switch (target.topology()) {
      case "standalone" -> calm(config.useSingleServer()
          .setAddress(urls.get(0))
          .setConnectionPoolSize(AMPLE_POOL));
      // Redisson waits for replicas in every configuration but the single server's.
      case "replicated" -> tune(config.useMasterSlaveServers()
          .setMasterAddress(urls.get(0))
          .addSlaveAddress(urls.get(1)));
      case "cluster" -> tune(config.useClusterServers()
          .addNodeAddress(urls.toArray(String[]::new))
          .setScanInterval(HOUR_MILLIS)
          .setNatMapper(uri -> {
            String proxy = via.get(uri.getHost() + ":" + uri.getPort());
            return proxy == null ? uri : new RedisURI("redis://" + proxy);
          }));
      default -> throw new IllegalArgumentException("no such topology: " + target.topology());
    }
    return Redisson.create(config);
  }

  private static void tune(BaseMasterSlaveServersConfig<?> servers) {
    servers.setMasterConnectionPoolSize(AMPLE_POOL);
    servers.setReadMode(ReadMode.MASTER);
    calm(servers);
  }

  /** Its default time-outs can end a cold JVM's first round on a loaded machine. */
  private static void calm(BaseConfig<?> servers) {
    servers.setTimeout(REPLY_MILLIS);
    servers.setRetryAttempts(ATTEMPTS);
    servers.setIdleConnectionTimeout(HOUR_MILLIS);
    servers.setPingConnectionInterval(0);
  }
}
