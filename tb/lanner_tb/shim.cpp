// Moves words between Python and the pins of a Verilated core. It knows the bus handshakes, and
// nothing of what the words mean. See native.py.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <deque>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "Vtop.h"
#if VM_COVERAGE
#include "verilated_cov.h"
#endif
#if VM_TRACE_FST
#include "verilated_fst_c.h"
using Waves = VerilatedFstC;
#elif VM_TRACE_SAIF
#include "verilated_saif_c.h"
using Waves = VerilatedSaifC;
#endif

namespace {
enum Answer { OKAY = 0, SLVERR = 2, TIMED_OUT = -1, UNFINISHED = -2 };

// A long run returns this often, so that its caller can be interrupted.
using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds SLICE(100);
constexpr uint64_t CYCLES_PER_LOOK = 1024;

struct Burst { uint64_t address, beats, due; };
struct Work { const uint32_t *beats; uint64_t count, packets, waited; };

struct Core {
  VerilatedContext context;
  std::unique_ptr<Vtop> top;
  std::minstd_rand random;
  bool stress = false;
  uint64_t cycles = 0, latency = 0, base = 0;
  std::vector<uint64_t> results, trace;
  std::vector<uint8_t> memory;
  std::deque<Burst> bursts;
  Work work{};
  bool read_taken = false;
  std::string coverage;
#if VM_TRACE
  Waves waves;
#endif

  // Under stress, a side of a bus holds back in a third of the cycles.
  bool willing() { return !stress || random() % 3; }

  void settle(bool clock) {
    top->clk = clock;
    top->eval();
#if VM_TRACE
    if (waves.isOpen()) waves.dump(2 * cycles + clock);
#endif
  }

  // The first half of a cycle: afterwards the pins show what the rising edge will see.
  void fall() {
    FOLLOW_SWITCHES  // Each power switch, if there are any, is good as soon as it is on.
#ifdef MEMORY_PORT
    top->m_axi_arready = willing();
    if (read_taken || top->rst) top->m_axi_rvalid = 0;
    if (!top->m_axi_rvalid && !bursts.empty() && bursts.front().due <= cycles && willing()) {
      Burst &burst = bursts.front();
      const size_t size = sizeof top->m_axi_rdata;
      const uint64_t offset = burst.address - base;
      const bool inside = burst.address >= base && offset + size <= memory.size();
      if (inside) std::memcpy(&top->m_axi_rdata, &memory[offset], size);
      top->m_axi_rresp = inside ? OKAY : SLVERR;
      top->m_axi_rvalid = 1;
      burst.address += size;
      top->m_axi_rlast = !--burst.beats;
      if (!burst.beats) bursts.pop_front();
    }
#endif
    settle(false);
  }

  void rise() {
    if (!top->rst) {
#ifdef MEMORY_PORT
      read_taken = top->m_axi_rvalid && top->m_axi_rready;
      if (top->m_axi_arvalid && top->m_axi_arready)
        bursts.push_back({top->m_axi_araddr, top->m_axi_arlen + 1u, cycles + latency});
#endif
#ifdef TRACE_PORT
      for (uint64_t valid = top->trace_valid; valid; valid &= valid - 1) {
        uint64_t event;
        const char *channels = reinterpret_cast<const char *>(&top->trace_data);
        std::memcpy(&event, channels + sizeof event * __builtin_ctzll(valid), sizeof event);
        trace.push_back(event);
      }
#endif
    }
    settle(true);
    ++cycles;
  }
};

size_t take(std::vector<uint64_t> &from, uint64_t *to) {
  const size_t count = from.size();
  if (to) {
    std::copy(from.begin(), from.end(), to);
    from.clear();
  }
  return count;
}
}  // namespace

extern "C" {
void core_test_enable(Core *core, bool level) {
#ifdef TEST_PORT
  core->top->test_en = level;
#endif
}

Core *core_open(int seed, bool stress) {
  Core *core = new Core;
  core->context.threads(1);
  core->context.randSeed(seed);
  core->context.randReset(2);
  core->context.traceEverOn(true);
  core->top.reset(new Vtop(&core->context));
  core_test_enable(core, false);
  core->random.seed(seed);
  core->stress = stress;
  return core;
}

void core_record(Core *core, const char *path) {
  core->coverage = path;
#if VM_TRACE
  core->top->trace(&core->waves, 99);
  core->waves.open(path);
#endif
}

// For a design with seeded faults: which one is in force.
void core_select(Core *core, uint32_t fault) {
#ifdef FAULT_PORT
  core->top->fault_select = fault;
#endif
}

void core_close(Core *core) {
#if VM_TRACE
  if (core->waves.isOpen()) core->waves.close();
#endif
#if VM_COVERAGE
  core->context.coveragep()->write(core->coverage.c_str());
#endif
  core->top->final();
  delete core;
}

uint64_t core_cycles(Core *core) { return core->cycles; }
bool core_irq(Core *core) { return core->top->irq; }
size_t core_results(Core *core, uint64_t *to) { return take(core->results, to); }
size_t core_trace(Core *core, uint64_t *to) { return take(core->trace, to); }

void core_memory(Core *core, const uint8_t *bytes, size_t count, uint64_t latency) {
  core->memory.assign(bytes, bytes + count);
  core->latency = latency;
}

void core_move_memory(Core *core, uint64_t base) { core->base = base; }

void core_idle(Core *core, uint64_t cycles) {
  while (cycles--) core->fall(), core->rise();
}

void core_reset(Core *core, uint64_t cycles) {
  Vtop &top = *core->top;
  top.s_axil_awvalid = top.s_axil_wvalid = top.s_axil_arvalid = 0;
  top.s_axil_bready = top.s_axil_rready = top.s_axis_tvalid = top.m_axis_tready = 0;
  core->bursts.clear();
  core->results.clear();
  top.rst = 1;
  core_idle(core, cycles);
  top.rst = 0;
}

// `delays` holds back the address, the data and the answer for that many cycles.
int core_write(Core *core, uint32_t address, const uint32_t *words, size_t count, int strobe,
               const uint64_t *delays, uint64_t timeout) {
  Vtop &top = *core->top;
  size_t addresses = 0, data = 0, answers = 0;
  int worst = OKAY;
  top.s_axil_awaddr = address;
  top.s_axil_wstrb = strobe;
  for (uint64_t waited = 0; answers < count; ++waited) {
    if (waited > timeout) return TIMED_OUT;
    top.s_axil_awvalid |= addresses < count && waited >= delays[0] && core->willing();
    top.s_axil_wvalid |= data < count && waited >= delays[1] && core->willing();
    if (top.s_axil_wvalid) top.s_axil_wdata = words[data];
    top.s_axil_bready = waited >= delays[2] && core->willing();
    core->fall();
    const bool address_taken = top.s_axil_awvalid && top.s_axil_awready;
    const bool data_taken = top.s_axil_wvalid && top.s_axil_wready;
    if (top.s_axil_bvalid && top.s_axil_bready) worst |= top.s_axil_bresp, ++answers, waited = 0;
    core->rise();
    if (address_taken) top.s_axil_awvalid = 0, ++addresses;
    if (data_taken) top.s_axil_wvalid = 0, ++data;
  }
  return worst;
}

int core_read(Core *core, uint32_t address, uint32_t *word, uint64_t delay, uint64_t timeout) {
  Vtop &top = *core->top;
  top.s_axil_araddr = address;
  top.s_axil_arvalid = 1;
  for (uint64_t waited = 0; waited <= timeout; ++waited) {
    top.s_axil_rready = waited >= delay && core->willing();
    core->fall();
    const bool taken = top.s_axil_arready, answered = top.s_axil_rvalid && top.s_axil_rready;
    const int answer = top.s_axil_rresp;
    *word = top.s_axil_rdata;
    core->rise();
    if (taken) top.s_axil_arvalid = 0;
    if (answered) return answer;
  }
  return TIMED_OUT;
}

// What `core_stream` is to send, and how many result packets it is to take.
void core_offer(Core *core, const uint32_t *beats, size_t count, size_t packets) {
  core->work = {beats, count, packets, 0};
}

// Call it again while it is UNFINISHED. A result is stored with its TLAST in bit 32.
int core_stream(Core *core, uint64_t timeout) {
  Vtop &top = *core->top;
  const uint32_t *&beats = core->work.beats;
  uint64_t &count = core->work.count, &packets = core->work.packets, &waited = core->work.waited;
  const auto deadline = Clock::now() + SLICE;
  for (; count || packets; ++waited) {
    if (waited > timeout) return TIMED_OUT;
    if (core->cycles % CYCLES_PER_LOOK == 0 && Clock::now() > deadline) return UNFINISHED;
    if (!top.s_axis_tvalid && count && core->willing()) {
      top.s_axis_tvalid = 1;
      top.s_axis_tdata = *beats & 0xFFFFFF;
      top.s_axis_tuser = *beats >> 24 & 1;
      top.s_axis_tlast = *beats >> 25 & 1;
    }
    top.m_axis_tready = packets && core->willing();
    core->fall();
    const bool taken = top.s_axis_tvalid && top.s_axis_tready;
    if (top.m_axis_tvalid && top.m_axis_tready) {
      core->results.push_back(uint64_t{top.m_axis_tlast} << 32 | top.m_axis_tdata);
      if (top.m_axis_tlast) --packets, waited = 0;
    }
    core->rise();
    if (taken) top.s_axis_tvalid = 0, ++beats, --count, waited = 0;
  }
  top.m_axis_tready = 0;
  return OKAY;
}
}
