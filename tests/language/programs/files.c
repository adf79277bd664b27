#include <errno.h>
#include <stdio.h>
#include <string.h>

typedef struct {
  char name[12];
  float mark;
} Pupil;

Pupil pupils[] = {{"Ada", 9.5f}, {"Brian", 7}, {"Dennis", 8.25f}};

FILE *file;

Pupil load(int index) {
  Pupil found = {0};
  fseek(file, index * sizeof found, SEEK_SET);
  return fread(&found, sizeof found, 1, file) ? found : (Pupil){"nobody"};
}

int main(void) {
  file = tmpfile();
  fwrite(pupils, sizeof pupils, 1, file);
  printf("%s %.2f %s\n", load(1).name, load(2).mark, load(3).name);
  fclose(file);
  int day, month;
  char rest[8];
  printf("%d ", sscanf("30/12 noon", "%d/%d %7s", &day, &month, rest));
  printf("%d %s ", day + month, rest);
  if (!fopen("/no/such/file", "r"))
    puts(strerror(errno));
}
