#include <coroutine>
#include <map>
#include <string>
#include <vector>

struct Task {
  struct promise_type {
    Task get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
};

void publish(const std::string &name, const int *counts);

Task histogram(std::map<std::string, std::vector<int>> &series) {
  for (auto &[name, samples] : series) {
    int counts[samples.size() + 1];
    for (int sample : samples)
      counts[sample % samples.size()]++;
    co_await std::suspend_always{};
    publish(name + ".histogram", counts);
  }
}

int main() {
  std::map<std::string, std::vector<int>> series;
  series["latency"].push_back(3);
  series["size"] = {1, 2, 3};
  histogram(series);
}
