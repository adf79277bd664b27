#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct tree;

void visit(const struct tree *, int);

struct tree {
  char *word;
  int count;
  struct tree *left, *right;
};

struct tree *add(struct tree *at, const char *word) {
  if (!at) {
    at = calloc(1, sizeof *at);
    at->word = strdup(word);
  }
  int order = strcmp(word, at->word);
  if (order == 0)
    at->count++;
  else if (order < 0)
    at->left = add(at->left, word);
  else
    at->right = add(at->right, word);
  return at;
}

void visit(const struct tree *at, int depth) {
  if (!at)
    return;
  visit(at->left, depth + 1);
  printf("%*s%s %d\n", depth, "", at->word, at->count);
  visit(at->right, depth + 1);
}

char text[] = "the cat and the dog and the bird";

int main(void) {
  struct tree *root = NULL;
  for (char *word = strtok(text, " "); word; word = strtok(NULL, " "))
    root = add(root, word);
  visit(root, 0);
}
