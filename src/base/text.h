/* The one sanitiser for text from outside: names, command lines, paths. */
#pragma once

/* A new string of valid UTF-8, with '?' for each broken byte and each control or invisible character. */
char *text_clean(const char *text) __attribute__((returns_nonnull));
/* Frees *slot and stores a clean copy of the text there, or NULL for NULL. */
void text_replace(char **slot, const char *text);
