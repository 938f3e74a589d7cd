package peer;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.BaseConfig;
import org.redisson.config.Config;

/** Makes the objects that a test then calls. */
public final class Root {
  /** Connects with Redisson's defaults. A prefix, if there is one, goes before every name. */
  public RedissonClient connect(String topology, String address, String prefix) throws ReflectiveOperationException {
    Config config = new Config();
    BaseConfig<?> servers = topology.equals("cluster")
        ? config.useClusterServers().addNodeAddress("redis://" + address)
        : config.useSingleServer().setAddress("redis://" + address);
    if (!prefix.isEmpty()) {
      mapNames(prefix, config, servers);
    }
    return Redisson.create(config);
  }

  // Redisson 4 moved NameMapper to another package and its setter to Config, so neither can be named here.
  private static void mapNames(String prefix, Object... configs) throws ReflectiveOperationException {
    InvocationHandler mapper = (proxy, method, arguments) -> switch (method.getName()) {
      case "map" -> prefix + arguments[0];
      case "unmap" -> ((String) arguments[0]).substring(prefix.length());
      default -> method.invoke(prefix, arguments);
    };
    for (Object config : configs) {
      for (Method setter : config.getClass().getMethods()) {
        if (setter.getName().equals("setNameMapper")) {
          setter.invoke(config, Proxy.newProxyInstance(Root.class.getClassLoader(), setter.getParameterTypes(), mapper));
          return;
        }
      }
    }
    throw new NoSuchMethodException("setNameMapper");
  }

  public long threadId() {
    return Thread.currentThread().getId();
  }

  public Worker worker(RedissonClient client, Object guard, String room, int weight, int capacity) {
    return new Worker(guard, client.getAtomicLong(room + ":load"), client.getAtomicLong(room + ":count"), weight, capacity);
  }
}
