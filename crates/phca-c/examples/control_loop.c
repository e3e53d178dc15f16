// A camera's control loop, which asks at every cycle what is wrong.
//
//   control_loop examples/camera/camera.phca

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "phca.h"

// Stands in for the hardware. The voltage stays near zero, and yet a picture arrives.
static const struct cycle {
  const char *order;
  double volts;
  const char *image;
} CYCLES[] = {
    {"", 0.0, "pending"}, {"turn_on", 0.1, "pending"},
    {"", 0.0, "pending"}, {"take_picture", 0.2, "pending"},
    {"", 0.1, "pending"}, {"", 0.0, "pending"},
    {"", 0.1, "valid"},
};

static void check(phca_status status) {
  if (status != PHCA_STATUS_OK) {
    fprintf(stderr, "%s\n", phca_error());
    exit(2);
  }
}

static void print_leader(phca_tracker *tracker) {
  phca_report *report;
  check(phca_tracker_report(tracker, &report));
  const phca_estimate *leader = &report->estimates[0];
  printf("step %" PRIu64 ":%s", report->step, leader->fault_count ? "" : " no fault");
  for (size_t i = 0; i < leader->fault_count; i++) {
    printf(" %s since %" PRId64, leader->faults[i].location, leader->faults[i].since);
  }
  printf("\n");
  phca_report_free(report);
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: control_loop MODEL\n");
    return 2;
  }
  phca_model *model;
  phca_signal order, volts, image;
  phca_tracker *tracker;
  check(phca_model_load(argv[1], &model));
  check(phca_model_signal(model, "order", &order));
  check(phca_model_signal(model, "volts", &volts));
  check(phca_model_signal(model, "image", &image));
  check(phca_track(model, NULL, &tracker));

  for (size_t i = 0; i < sizeof CYCLES / sizeof *CYCLES; i++) {
    phca_update update;
    check(phca_set_text(tracker, order, CYCLES[i].order));
    check(phca_set_number(tracker, volts, CYCLES[i].volts));
    check(phca_set_text(tracker, image, CYCLES[i].image));
    check(phca_step(tracker, &update));
    if (update.changed) {
      print_leader(tracker);
    }
  }

  phca_tracker_free(tracker);
  phca_model_free(model);
  return 0;
}
