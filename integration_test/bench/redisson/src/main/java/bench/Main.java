package bench;

import com.google.gson.FieldNamingPolicy;
import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import org.redisson.api.RedissonClient;

/** Runs Redisson's share of the benchmark, by the protocol of the Go package worker. */
public final class Main {
  private static final Gson JSON =
      new GsonBuilder().setFieldNamingPolicy(FieldNamingPolicy.UPPER_CAMEL_CASE).create();

  public static void main(String[] args) {
    int status = 0;
    try {
      serve(new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8)));
    } catch (Exception e) {
      e.printStackTrace();
      status = 1;
    }
    System.exit(status); // Netty's threads would keep the JVM alive
  }

  private static void serve(BufferedReader lines) throws Exception {
    Map<Job.Target, RedissonClient> clients = new HashMap<>();
    for (String line; (line = lines.readLine()) != null; ) {
      Job job = JSON.fromJson(line, Job.class);
      Trial trial = new Trial(job, clients.computeIfAbsent(job.target(), Clients::connect));
      reply(trial.prepare());
      if (lines.readLine() == null) {
        return;
      }
      reply(trial.run());
      lines.readLine();
      reply(trial.end());
    }
  }

  private static void reply(Result result) {
    System.out.println(JSON.toJson(result));
  }
}
