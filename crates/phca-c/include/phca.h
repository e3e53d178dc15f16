// phca: what is wrong with a machine, and since when.
//
// Generated from crates/phca-c by cbindgen. Do not edit.
//
// Strings are UTF-8 and end in NUL. No call keeps a pointer that it is given. A null pointer is
// refused unless a comment allows it, and the _free functions accept one. A call that makes an
// object sets *out to null when it fails. Pass back only objects that the library made.

#ifndef PHCA_H
#define PHCA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Two histories are both listed only if they differ in the faults that are present now.
#define PHCA_DISTINCT_FAULTS 0

// Two histories are both listed only if they differ in the mode of some part now.
#define PHCA_DISTINCT_STATES 1

// Two histories are both listed if they differ at any step within the horizon.
#define PHCA_DISTINCT_TRAJECTORIES 2

// By probability, unless the scoring is `rank` or an option that is only for histories is set.
#define PHCA_ORDER_DEFAULT 0

// Estimates are sets of the faults that the readings show, and reports have findings.
#define PHCA_ORDER_PROBABILITY 1

// Estimates are single histories: sequences of states, one for each step.
#define PHCA_ORDER_HISTORY 2

// How a call ended. Unless it is `PHCA_STATUS_OK`, `phca_error` has the message.
typedef enum phca_status {
  // It did its job.
  PHCA_STATUS_OK = 0,
  // Its input was refused.
  PHCA_STATUS_REFUSED = 1,
  // phca has a bug. A tracker that gave this can only be freed.
  PHCA_STATUS_BUG = 2,
} phca_status;

// Whether there is a way to a goal.
typedef enum phca_recovery_status {
  PHCA_RECOVERY_STATUS_FOUND = 0,
  // It is proven that there is none.
  PHCA_RECOVERY_STATUS_IMPOSSIBLE = 1,
  // The search reached its limits.
  PHCA_RECOVERY_STATUS_UNKNOWN = 2,
} phca_recovery_status;

// A compiled model. Any number of threads may share one.
typedef struct phca_model phca_model;

// One run of `track` or `belief`. One thread may use it at a time.
typedef struct phca_tracker phca_tracker;

// A handle for a command, a reading, or a column that the model names with `from`. It works
// with every tracker of its model.
typedef size_t phca_signal;

// The options of `phca recover`. A field that is zero has its default.
typedef struct phca_recover_options {
  // The condition to make true, or null for the model's only goal. A library that loads only
  // plans takes only the name of a goal or a hazard, here and in `avoid`.
  const char *goal;
  // Conditions that must be false at every step on the way.
  const char *const *avoid;
  size_t avoid_count;
  // The work that the search may do.
  uint64_t max_work;
} phca_recover_options;

// A signal and one of its values, by name.
typedef struct phca_setting {
  const char *signal;
  const char *value;
} phca_setting;

// One step of a recovery.
typedef struct phca_recovery_step {
  // What to send.
  const struct phca_setting *commands;
  size_t command_count;
  // The readings that will have changed at the next step.
  const struct phca_setting *expected;
  size_t expected_count;
} phca_recovery_step;

// One outcome of a test.
typedef struct phca_branch {
  // The readings at the test's last step.
  const struct phca_setting *readings;
  size_t reading_count;
  double probability;
  // What to do from the next step on.
  const struct phca_recovery *recovery;
} phca_branch;

// The commands that bring a goal about. Fields are as in the JSON output, and are read-only.
typedef struct phca_recovery {
  enum phca_recovery_status status;
  // Whether the steps are `certain`, and it is proven that no cheaper steps are.
  bool optimal;
  // Whether the goal is reached under every likely cause, barring new faults.
  bool certain;
  // The probability that it is reached.
  double probability;
  double cost;
  // The number of the first step.
  uint64_t first_step;
  // The goal holds at the step after the last, unless there are branches.
  const struct phca_recovery_step *steps;
  size_t step_count;
  // If the steps are a test, how to go on after each outcome, likeliest first.
  const struct phca_branch *branches;
  size_t branch_count;
  // The faults that prevent the goal.
  const char *const *prevented_by;
  size_t prevented_by_count;
  // How to reach a part of an impossible goal, or null.
  const struct phca_recovery *partial;
  // The whole answer, as the command prints it in each format.
  const char *text;
  const char *json;
} phca_recovery;

// A fault in an explanation.
typedef struct phca_fault {
  // Its full name.
  const char *location;
  // The step at which it most likely began, or began in this history. -1 under belief.
  int64_t since;
  // When ordered by probability, the probability that it is present. Else NaN.
  double probability;
  // When ordered by probability, the first and last step of a 90% interval for `since`. Else -1.
  int64_t onset[2];
} phca_fault;

// One candidate answer: a set of faults, a history, or under belief, a state. Its lists are
// sorted.
typedef struct phca_estimate {
  // The natural log of its weight. NaN under belief.
  double log_weight;
  // Its probability. NaN for a history.
  double probability;
  // The faults that are present.
  const struct phca_fault *faults;
  size_t fault_count;
  // The state: the innermost modes and faults that the parts are in.
  const char *const *marking;
  size_t marking_count;
  // The hazards present.
  const char *const *hazards;
  size_t hazard_count;
} phca_estimate;

// How likely a fault or a hazard is.
typedef struct phca_probability {
  const char *location;
  double probability;
} phca_probability;

// A probability that crossed its threshold.
typedef struct phca_alert {
  const char *location;
  double threshold;
  double probability;
  // True if it rose to the threshold, false if it fell back below.
  bool raised;
} phca_alert;

// Faults that together would explain a finding.
typedef struct phca_cause {
  // The probability that, of the finding's faults, exactly these are present.
  double probability;
  const char *const *faults;
  size_t fault_count;
} phca_cause;

// One problem that the readings point to, with its alternative causes.
typedef struct phca_finding {
  // True from a probability of 0.9, when the estimates name its faults. From 0.5 to 0.9 it is
  // only suspected.
  bool shown;
  // The probability that one of its faults is present, beyond the chance that a part has failed
  // unseen through age alone.
  double probability;
  // The step at which it was first suspected.
  uint64_t noticed;
  // Its likeliest causes, likeliest first.
  const struct phca_cause *causes;
  size_t cause_count;
  // Every fault that may be among its causes, sorted.
  const struct phca_fault *faults;
  size_t fault_count;
} phca_finding;

// The best explanations after a step. Fields are as in the JSON output, and are read-only.
typedef struct phca_report {
  // The step's number, from 0.
  uint64_t step;
  // Whether the readings fit the model.
  bool explained;
  // True only when the estimates are proven to be the whole-log answer.
  bool exact;
  // True when `max_work` cut this step short.
  bool bounded;
  // The explanations, best first. Before the first step there are none.
  const struct phca_estimate *estimates;
  size_t estimate_count;
  // Unless `explained`, the readings that had to be ignored for the model to fit.
  const char *const *conflict;
  size_t conflict_count;
  // Belief only: each fault's probability. An absent one is below 1e-9.
  const struct phca_probability *marginals;
  size_t marginal_count;
  // Belief only: each hazard's probability.
  const struct phca_probability *hazards;
  size_t hazard_count;
  // Belief only: the thresholds crossed at this step.
  const struct phca_alert *alerts;
  size_t alert_count;
  // When ordered by probability: the separate problems, surest first.
  const struct phca_finding *findings;
  size_t finding_count;
  // When ordered by probability: the faults that no reading shows, but that are probable because
  // they have had time to happen unseen.
  const struct phca_probability *latent;
  size_t latent_count;
  // If this step had no reading, the step since which there has been none. Else -1.
  int64_t unread_since;
  // With the option `prove`: true when no history is heavier than the first estimate.
  bool proven;
  // With that option: no history has a greater log weight. It is infinite if nothing is known.
  double upper_bound;
} phca_report;

// A saved tracker in memory. Its fields are read-only.
typedef struct phca_state {
  // What `phca_tracker_save` would write.
  const uint8_t *bytes;
  // How many bytes there are.
  size_t size;
} phca_state;

// The options of `phca track`. A field that is zero has its default.
typedef struct phca_track_options {
  // The most estimates in a report.
  size_t best;
  // For histories: list every one that is at most this many times less likely than the best.
  double within;
  // A `PHCA_DISTINCT_` constant.
  uint32_t distinct;
  // Whether `horizon` applies even if it is 0.
  bool has_horizon;
  // For histories: how many of the latest transitions may still be revised.
  size_t horizon;
  // For histories: keep only the states of this many best ones. This can lose the true one.
  size_t keep;
  // The most new hypotheses that one step may try.
  uint64_t max_work;
  // A `PHCA_ORDER_` constant.
  uint32_t order;
  // For histories: also bound the weight of every one, which can prove that the first is the best.
  bool prove;
} phca_track_options;

// A probability to watch for.
typedef struct phca_threshold {
  // A fault, a mode or a hazard.
  const char *location;
  // In (0, 1].
  double probability;
} phca_threshold;

// The options of `phca belief`. A field that is zero has its default.
typedef struct phca_belief_options {
  // The most estimates in a report.
  size_t best;
  // Keep only this many states after each row.
  size_t keep;
  // The most new hypotheses that one step may try.
  uint64_t max_work;
  // The thresholds whose crossing counts as a change.
  const struct phca_threshold *alerts;
  // How many there are.
  size_t alert_count;
  // An alert ends only below this share of its threshold.
  double alert_clear;
  // An alert begins or ends only once this many consecutive steps call for it.
  uint64_t alert_dwell;
} phca_belief_options;

// What a step did, without the cost of a report.
typedef struct phca_update {
  // The step's number, from 0.
  uint64_t step;
  // Whether the readings fit the model.
  bool explained;
  // True at step 0, and after a change in `explained`, in the best estimate's faults or hazards,
  // or in an alert.
  bool changed;
} phca_update;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The message of the latest failure on this thread, or "". It lasts until the next failure.
const char *phca_error(void);

// The library's release, such as "0.2.0".
const char *phca_version(void);

// Loads a .phca file, a Livingstone 2 model or a compiled plan.
enum phca_status phca_model_load(const char *path, struct phca_model **out);

// Loads a compiled plan from memory, and touches no file.
enum phca_status phca_model_from_plan(const uint8_t *bytes, size_t size, struct phca_model **out);

// Looks a signal up as a log's header would: exactly, else ignoring case.
enum phca_status phca_model_signal(const struct phca_model *model,
                                   const char *name,
                                   phca_signal *out);

// Frees a model. Its trackers go on working.
void phca_model_free(struct phca_model *model);

// Finds the cheapest commands that bring a goal about, from the next step on. It sends nothing,
// and changes no later report. `options` may be null.
enum phca_status phca_tracker_recover(struct phca_tracker *tracker,
                                      const struct phca_recover_options *options,
                                      struct phca_recovery **out);

// Frees what `phca_tracker_recover` made, and all that it points to.
void phca_recovery_free(struct phca_recovery *recovery);

// Builds the report for the last step.
enum phca_status phca_tracker_report(struct phca_tracker *tracker, struct phca_report **out);

// The whole report as a line of the command's JSON output. It lasts as long as the report.
enum phca_status phca_report_json(struct phca_report *report, const char **out);

// Frees a report, and all that it points to.
void phca_report_free(struct phca_report *report);

// Saves a tracker as its last step left it. A failure or a kill leaves the old file whole.
// It is refused if the model is stuck.
enum phca_status phca_tracker_save(struct phca_tracker *tracker, const char *path);

// Makes a tracker go on from a saved one, whose model had the same structure.
// If that is refused, the tracker is as it was.
enum phca_status phca_tracker_resume(struct phca_tracker *tracker, const char *path);

// As `phca_tracker_save`, but to memory.
enum phca_status phca_tracker_state(struct phca_tracker *tracker, struct phca_state **out);

// As `phca_tracker_resume`, but from memory.
enum phca_status phca_tracker_resume_bytes(struct phca_tracker *tracker,
                                           const uint8_t *bytes,
                                           size_t size);

// Gives the notes of the last resume, one a line, such as that the model's numbers have changed.
// It is "" if there are none, and lasts until the tracker is resumed again or freed.
enum phca_status phca_tracker_notes(struct phca_tracker *tracker, const char **out);

// Frees a saved state.
void phca_state_free(struct phca_state *state);

// Starts to find what is wrong, as `phca track` does. `options` may be null.
enum phca_status phca_track(const struct phca_model *model,
                            const struct phca_track_options *options,
                            struct phca_tracker **out);

// Starts to find how likely each fault is, as `phca belief` does. `options` may be null.
enum phca_status phca_belief(const struct phca_model *model,
                             const struct phca_belief_options *options,
                             struct phca_tracker **out);

// Gives a signal a number for the next step. The signal must be a `number`, have `bands`, or
// be a bool, which takes 0 or 1. NaN, or a number that is refused, leaves it unset.
enum phca_status phca_set_number(struct phca_tracker *tracker, phca_signal signal, double number);

// Gives a signal a value's name for the next step, or anything else that a log's cell may hold.
// "", or a text that is refused, leaves it unset.
enum phca_status phca_set_text(struct phca_tracker *tracker, phca_signal signal, const char *value);

// Takes the values set since the last step as one row, and unsets them. `update` may be null.
// It is refused only if the model is stuck, which means that it contradicts itself whatever
// the readings are. Every later step is then refused too.
enum phca_status phca_step(struct phca_tracker *tracker, struct phca_update *update);

// Frees a tracker. Its reports stay readable.
void phca_tracker_free(struct phca_tracker *tracker);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* PHCA_H */
