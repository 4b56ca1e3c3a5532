#include "base/text.h"

#include "base/memory.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unictype.h>
#include <unistr.h>

static bool is_plain(const char *text)
{
	while (*text >= ' ' && *text <= '~')
		text++;
	return !*text;
}

char *text_clean(const char *text)
{
	if (is_plain(text))
		return string_copy(text);

	const uint32_t unsafe = UC_CATEGORY_MASK_Cc | UC_CATEGORY_MASK_Cf | UC_CATEGORY_MASK_Zl | UC_CATEGORY_MASK_Zp;
	size_t left = strlen(text);
	char *clean = allocate(left + 1), *end = clean;

	while (left) {
		ucs4_t character;
		int length = u8_mbtoucr(&character, (const uint8_t *)text, left);

		if (length > 0 && !uc_is_general_category_withtable(character, unsafe))
			end = mempcpy(end, text, length);
		else
			*end++ = '?';
		length = length > 0 ? length : 1;
		text += length;
		left -= length;
	}
	return clean;
}

void text_replace(char **slot, const char *text)
{
	if (text && *slot && !strcmp(*slot, text) && is_plain(text))
		return;
	char *clean = text ? text_clean(text) : NULL;

	free(*slot);
	*slot = clean;
}
