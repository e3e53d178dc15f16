// Feeds a plain CSV log through the C interface, and prints JSON when the command would.
//
//   replay track|belief MODEL LOG

#define _DEFAULT_SOURCE
#undef NDEBUG
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "phca.h"

#define OK(call) assert((call) == PHCA_STATUS_OK)
#define SKIPPED SIZE_MAX

static char *next_cell(char **rest) {
  char *cell = *rest, *end = cell;
  if (cell) {
    while (*end != ',' && *end != '\r' && *end != '\n' && *end) end++;
    *rest = *end == ',' ? end + 1 : NULL;
    *end = '\0';
  }
  return cell;
}

static void print_report(phca_tracker *tracker) {
  phca_report *report;
  const char *json;
  OK(phca_tracker_report(tracker, &report));
  OK(phca_report_json(report, &json));
  fputs(json, stdout);
  phca_report_free(report);
}

int main(int argc, char **argv) {
  assert(argc == 4);
  phca_model *model;
  phca_tracker *tracker;
  OK(phca_model_load(argv[2], &model));
  OK(strcmp(argv[1], "belief") ? phca_track(model, NULL, &tracker)
                               : phca_belief(model, NULL, &tracker));

  FILE *log = fopen(argv[3], "r");
  char *line = NULL, *rest, *cell;
  size_t capacity = 0, columns = 0;
  assert(log && getline(&line, &capacity, log) > 0);
  phca_signal *signals = calloc(capacity, sizeof *signals);
  for (rest = line; (cell = next_cell(&rest)); columns++) {
    if (phca_model_signal(model, cell, &signals[columns])) signals[columns] = SKIPPED;
  }

  phca_update update = {.changed = true};
  while (getline(&line, &capacity, log) > 0) {
    rest = line;
    for (size_t i = 0; i < columns && (cell = next_cell(&rest)); i++) {
      if (*cell && signals[i] != SKIPPED) OK(phca_set_text(tracker, signals[i], cell));
    }
    OK(phca_step(tracker, &update));
    if (update.changed) print_report(tracker);
  }
  if (!update.changed) print_report(tracker);

  free(signals);
  free(line);
  fclose(log);
  phca_tracker_free(tracker);
  phca_model_free(model);
  return 0;
}
