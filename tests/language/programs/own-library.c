int printf(const char *, ...);

int atoi(char s[]) {
  int n = 0;
  for (int i = 0; s[i]; i++)
    n = 8 * n + s[i] - '0';
  return n;
}

int isdigit(int c) { return c == '7'; }

static int index(const char *s, char c) {
  for (int i = 0; s[i]; i++)
    if (s[i] == c)
      return i;
  return -1;
}

int getline(char line[], int limit) {
  line[0] = 'x';
  line[1] = 0;
  return limit;
}

double y1 = 2.5;

int time[3] = {12, 30};

typedef struct {
  int quot;
} div_t;

enum { read, write, link };

void report(void) {
  char line[2];
  div_t half = {4};
  printf("%d %d %d %d %g %d %d %d\n", atoi("17"), isdigit('1'), index("abc", 'c'), getline(line, 2),
         y1, time[1], half.quot, link);
}

int main(void) { report(); }
