// Options, reports and refusals, as a C++ program meets them.
//
//   interface CAMERA_PLAN SCRATCH_FILE

#undef NDEBUG
#include <cassert>
#include <cmath>
#include <fstream>
#include <iterator>
#include <string>
#include <thread>
#include <vector>

#include "phca.h"

#define OK(call) assert((call) == PHCA_STATUS_OK)
#define REFUSED(call, cause) \
  assert((call) == PHCA_STATUS_REFUSED && std::string(phca_error()).find(cause) != std::string::npos)

using std::string;

static phca_signal order, volts, image;

// Feeds some steps of the run in which the sensor is broken.
static void feed(phca_tracker *tracker, int from, int to) {
  for (int step = from; step < to; step++) {
    OK(phca_set_text(tracker, order, step == 1 ? "turn_on" : step == 3 ? "take_picture" : ""));
    OK(phca_set_number(tracker, volts, 0.1));
    OK(phca_set_text(tracker, image, step == 6 ? "valid" : "pending"));
    OK(phca_step(tracker, nullptr));
  }
}

// Feeds the rest of that run, and frees the tracker.
static phca_report *broken_sensor(phca_tracker *tracker, int from = 0) {
  feed(tracker, from, 7);
  phca_report *report;
  OK(phca_tracker_report(tracker, &report));
  phca_tracker_free(tracker);
  return report;
}

static void tracks(const phca_model *model) {
  phca_track_options options{};
  options.best = 1;
  options.order = PHCA_ORDER_HISTORY;
  phca_tracker *tracker;
  OK(phca_track(model, &options, &tracker));
  phca_report *report = broken_sensor(tracker);
  assert(report->step == 6 && report->explained && report->estimate_count == 1);
  const phca_estimate &leader = report->estimates[0];
  assert(std::abs(leader.log_weight + 4.771974) < 1e-6 && std::isnan(leader.probability));
  assert(leader.fault_count == 1 && leader.faults[0].since == 0);
  assert(string(leader.faults[0].location) == "sensor.Broken");
  assert((std::vector<string>(leader.marking, leader.marking + leader.marking_count) ==
          std::vector<string>{"battery.Good", "camera.On.Processing.Valid", "sensor.Broken"}));
  phca_report_free(report);
}

static void finds(const phca_model *model) {
  phca_tracker *tracker;
  OK(phca_track(model, nullptr, &tracker));
  phca_report *report = broken_sensor(tracker);
  assert(report->finding_count == 1 && report->latent_count == 0 && report->unread_since == -1);
  const phca_finding &finding = report->findings[0];
  assert(finding.shown && finding.noticed == 2 && finding.causes[0].probability > 0.99);
  assert(string(finding.causes[0].faults[0]) == "sensor.Broken");
  const phca_fault &fault = report->estimates[0].faults[0];
  assert(fault.probability > 0.99 && fault.onset[0] == 0 && fault.since == 0);
  phca_report_free(report);
}

static void believes(const phca_model *model) {
  phca_threshold threshold{"sensor.Broken", 0.9};
  phca_belief_options options{};
  options.alerts = &threshold;
  options.alert_count = 1;
  phca_tracker *tracker;
  OK(phca_belief(model, &options, &tracker));
  phca_report *report = broken_sensor(tracker);
  assert(report->estimates[0].probability > 0.99 && report->estimates[0].faults[0].since == -1);
  const phca_probability &last = report->marginals[report->marginal_count - 1];
  assert(string(last.location) == "sensor.Broken" && last.probability > 0.99);
  assert(report->alert_count == 1 && report->alerts[0].raised);
  phca_report_free(report);
}

static void refuses_bad_input_and_goes_on(const phca_model *model) {
  phca_model *other;
  phca_signal signal;
  phca_tracker *tracker;
  REFUSED(phca_model_load("missing.phca", &other), "missing.phca");
  assert(other == nullptr);
  REFUSED(phca_model_load(nullptr, &other), "`path` is a null pointer");
  REFUSED(phca_model_signal(model, "amps", &signal), "no signal `amps`");
  REFUSED(phca_model_signal(model, "\xff", &signal), "not UTF-8");
  REFUSED(phca_track(model, nullptr, nullptr), "`out` is a null pointer");
  REFUSED(phca_step(nullptr, nullptr), "`tracker` is a null pointer");
  phca_track_options options{};
  options.distinct = 7;
  REFUSED(phca_track(model, &options, &tracker), "`distinct`");

  OK(phca_track(model, nullptr, &tracker));
  phca_report *report;
  OK(phca_tracker_report(tracker, &report));
  assert(report->estimate_count == 0);
  phca_report_free(report);

  // No picture can be valid at step 0, but a refused value takes that reading back.
  phca_update update;
  OK(phca_set_text(tracker, image, "valid"));
  REFUSED(phca_set_text(tracker, image, "vaild"), "did you mean `valid`");
  REFUSED(phca_set_number(tracker, 99, 1.0), "99");
  OK(phca_set_number(tracker, volts, NAN));
  OK(phca_step(tracker, &update));
  assert(update.step == 0 && update.explained && update.changed);

  // A camera that is off cannot draw power, and the reading lasts for one step only.
  OK(phca_set_number(tracker, volts, 12.0));
  OK(phca_step(tracker, &update));
  OK(phca_tracker_report(tracker, &report));
  assert(!update.explained && report->conflict_count == 1 && string(*report->conflict) == "volts");
  phca_report_free(report);
  OK(phca_step(tracker, &update));
  assert(update.step == 2 && update.explained);

  phca_tracker_free(tracker);
  phca_tracker_free(nullptr);
}

// A report as JSON. The report is freed.
static string json(phca_report *report) {
  const char *text;
  OK(phca_report_json(report, &text));
  string copy = text;
  phca_report_free(report);
  return copy;
}

static void resumes(const phca_model *model, const char *plan, const char *path) {
  for (bool is_belief : {false, true}) {
    auto start = [&] {
      phca_tracker *tracker;
      OK(is_belief ? phca_belief(model, nullptr, &tracker) : phca_track(model, nullptr, &tracker));
      return tracker;
    };
    const string unbroken = json(broken_sensor(start()));
    for (int cut = 0; cut < 7; cut++) {
      phca_tracker *first = start(), *from_file = start(), *from_memory = start();
      phca_state *state;
      feed(first, 0, cut);
      OK(phca_tracker_save(first, path));
      OK(phca_tracker_state(first, &state));
      OK(phca_tracker_resume(from_file, path));
      OK(phca_tracker_resume_bytes(from_memory, state->bytes, state->size));

      REFUSED(phca_tracker_resume_bytes(first, state->bytes, state->size - 1), "damaged");
      REFUSED(phca_tracker_resume_bytes(first, nullptr, 0), "not a tracker");
      REFUSED(phca_tracker_resume(first, plan), "not a tracker");
      REFUSED(phca_tracker_resume(first, "missing.state"), "missing.state");
      REFUSED(phca_tracker_save(first, "missing/state"), "missing/state");
      phca_state_free(state);
      for (phca_tracker *tracker : {first, from_file, from_memory}) {
        assert(json(broken_sensor(tracker, cut)) == unbroken);
      }
    }
  }
}

// `path` holds the camera's state at first, and then this model's.
static void resumes_a_held_reading(const char *path) {
  const string source = string(path) + ".phca";
  const string text = "observe hot: bool hold; command fan: bool = false; holds fan == hot;";
  phca_model *model, *retuned;
  const char *notes;
  std::ofstream(source) << text << "observe dry: bool noise 0.2;";
  OK(phca_model_load(source.c_str(), &retuned));
  std::ofstream(source) << text << "observe dry: bool noise 0.1;";
  phca_signal hot, fan;
  phca_tracker *first, *second;
  OK(phca_model_load(source.c_str(), &model));
  OK(phca_model_signal(model, "hot", &hot));
  OK(phca_model_signal(model, "fan", &fan));
  OK(phca_track(model, nullptr, &first));
  OK(phca_track(model, nullptr, &second));
  REFUSED(phca_tracker_resume(second, path), "model");
  OK(phca_set_number(first, hot, 1));
  OK(phca_set_number(first, fan, 1));
  OK(phca_step(first, nullptr));
  REFUSED(phca_tracker_save(first, source.c_str()), "the model's own text");
  OK(phca_tracker_save(first, path));
  OK(phca_tracker_resume(second, path));
  // The fan is off, so the step is unexplained only if `hot` is still held.
  phca_update update;
  OK(phca_step(second, &update));
  assert(update.step == 1 && !update.explained);
  OK(phca_tracker_notes(second, &notes));
  assert(string(notes).empty());
  phca_tracker_free(second);

  OK(phca_track(retuned, nullptr, &second));
  OK(phca_tracker_resume(second, path));
  OK(phca_tracker_notes(second, &notes));
  assert(string(notes).find("changed") != string::npos);
  phca_tracker_free(first);
  phca_tracker_free(second);
  phca_model_free(retuned);
  phca_model_free(model);
}

static void recovers(const phca_model *model) {
  phca_tracker *tracker;
  OK(phca_track(model, nullptr, &tracker));
  feed(tracker, 0, 7);
  phca_recovery *recovery;
  REFUSED(phca_tracker_recover(tracker, nullptr, &recovery), "no goal");
  phca_recover_options options{};
  options.goal = "camera.Off";
  OK(phca_tracker_recover(tracker, &options, &recovery));
  assert(recovery->status == PHCA_RECOVERY_STATUS_FOUND && recovery->first_step == 7);
  assert(recovery->step_count == 1 && string(recovery->steps[0].commands[0].value) == "turn_off");
  assert(string(recovery->text).find("order = turn_off") != string::npos);
  phca_recovery_free(recovery);

  const char *avoid[] = {"order == turn_off"};
  options.avoid = avoid;
  options.avoid_count = 1;
  OK(phca_tracker_recover(tracker, &options, &recovery));
  phca_tracker_free(tracker);
  assert(recovery->status == PHCA_RECOVERY_STATUS_IMPOSSIBLE && recovery->step_count == 0);
  phca_recovery_free(recovery);
}

// A numeric reading is weighed by its densities, whose center follows another reading.
static void weighs_numbers(const char *path) {
  const string source = string(path) + ".phca";
  std::ofstream(source) << "observe load: number; observe amps: number memory 2;"
                           "component Motor(load: number, out amps: number) {"
                           "  start Sound @ 0.5 | Rubbing @ 0.5; mode Sound; fault Rubbing;"
                           "  holds amps ~ normal(2 * load + (if Rubbing then 1 else 0), 0.5); }"
                           "part motor = Motor(load, amps);";
  phca_model *model;
  phca_tracker *tracker;
  phca_signal load, amps;
  OK(phca_model_load(source.c_str(), &model));
  OK(phca_model_signal(model, "load", &load));
  OK(phca_model_signal(model, "amps", &amps));
  OK(phca_track(model, nullptr, &tracker));
  REFUSED(phca_set_text(tracker, amps, "high"), "not a number");
  for (int step = 0; step < 5; step++) {
    OK(phca_set_number(tracker, load, step));
    OK(phca_set_number(tracker, amps, step == 2 ? NAN : 2 * step + 1));
    OK(phca_step(tracker, nullptr));
  }
  phca_report *report;
  OK(phca_tracker_report(tracker, &report));
  // Each of four numbers gives log odds of 2, which the memory halves.
  const phca_estimate &leader = report->estimates[0];
  assert(leader.fault_count == 1 && string(leader.faults[0].location) == "motor.Rubbing");
  assert(std::abs(leader.faults[0].probability - 1 / (1 + std::exp(-4))) < 1e-9);
  phca_report_free(report);
  phca_tracker_free(tracker);
  phca_model_free(model);
}

int main(int argc, char **argv) {
  assert(argc == 3);
  std::ifstream file(argv[1], std::ios::binary);
  std::vector<uint8_t> plan(std::istreambuf_iterator<char>(file), {});
  phca_model *model;
  REFUSED(phca_model_from_plan(plan.data(), plan.size() - 1, &model), "damaged");
  OK(phca_model_from_plan(plan.data(), plan.size(), &model));
  OK(phca_model_signal(model, "order", &order));
  OK(phca_model_signal(model, "VOLTS", &volts));
  OK(phca_model_signal(model, "image", &image));

  std::thread beside(tracks, model);
  finds(model);
  believes(model);
  recovers(model);
  refuses_bad_input_and_goes_on(model);
  resumes(model, argv[1], argv[2]);
  resumes_a_held_reading(argv[2]);
  weighs_numbers(argv[2]);
  beside.join();
  phca_model_free(model);
}
