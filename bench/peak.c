/* peak FILE COMMAND...: writes the command's peak resident size, in KiB, to FILE. A child starts with its parent's
 * peak, so the parent has to be as small as this. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char** argv) {
  struct rusage usage;
  int status = 0;
  const pid_t child = argc > 2 ? fork() : -1;
  if (child == 0) _exit(execvp(argv[2], argv + 2));
  if (child < 0 || wait4(child, &status, 0, &usage) != child) return 1;
  FILE* file = fopen(argv[1], "w");
  if (!file) return 1;
  fprintf(file, "%ld\n", usage.ru_maxrss);
  return fclose(file) != 0 || status != 0;
}
