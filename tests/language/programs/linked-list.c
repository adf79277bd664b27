#include <stdio.h>
#include <stdlib.h>

typedef struct node Node;

struct node {
  int value;
  Node *next;
};

static Node *head;

void push(int value) {
  Node *new = malloc(sizeof *new);
  *new = (Node){.next = head, .value = value};
  head = new;
}

void reverse(Node **list) {
  Node *done = NULL;
  while (*list) {
    Node *first = *list;
    *list = first->next;
    first->next = done;
    done = first;
  }
  *list = done;
}

int main(void) {
  for (int i = 1; i <= 5; i++)
    push(i * i);
  reverse(&head);
  for (Node *each = head, *next; each; each = next) {
    printf("%d ", each->value);
    next = each->next;
    free(each);
  }
}
