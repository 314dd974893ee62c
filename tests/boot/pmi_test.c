/* The PMI line parser. */
#include "unit.h"

#include "boot/pmi.h"

#include <limits.h>
#include <string.h>

static struct pmi_reader reader;
static struct pmi_message message;
static struct error error;

static enum pmi_status feed(const char *bytes, size_t length)
{
    size_t room;
    char *space = pmi_reader_space(&reader, &room);
    assert_true(length <= room);
    memcpy(space, bytes, length);
    reader.end += length;
    return pmi_reader_next(&reader, &message, &error);
}

static enum pmi_status parse(const char *text)
{
    reader = (struct pmi_reader){0};
    return feed(text, strlen(text));
}

static void values_may_be_empty_or_hold_spaces_and_equals_signs(void **state)
{
    (void)state;
    assert_int_equal(parse("cmd=get_result  rc=-1 msg=no such key empty= value=a=b \n"),
                     PMI_MESSAGE);
    assert_string_equal(message.command, "get_result");
    assert_string_equal(pmi_field(&message, "rc"), "-1");
    assert_string_equal(pmi_field(&message, "msg"), "no such key");
    assert_string_equal(pmi_field(&message, "empty"), "");
    assert_string_equal(pmi_field(&message, "value"), "a=b");
    assert_null(pmi_field(&message, "val"));
}

static void lines_survive_any_split(void **state)
{
    (void)state;
    static const char stream[] = "cmd=one a=1\ncmd=two\n";
    for (size_t cut = 0; cut < strlen("cmd=one a=1\n"); cut++) {
        reader = (struct pmi_reader){0};
        assert_int_equal(feed(stream, cut), PMI_INCOMPLETE);
        assert_int_equal(feed(stream + cut, strlen(stream) - cut), PMI_MESSAGE);
        assert_string_equal(pmi_field(&message, "a"), "1");
        assert_int_equal(feed("", 0), PMI_MESSAGE);
        assert_string_equal(message.command, "two");
        assert_int_equal(feed("", 0), PMI_INCOMPLETE);
    }
}

static void malformed_lines_are_refused_with_the_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"\n", "does not begin"},
        {"mcmd=other\n", "does not begin"},
        {"cmd=a =1\n", "empty or repeated"},
        {"cmd=a k=1 k=2\n", "empty or repeated"},
        {"cmd=a\tk=1\n", "control character"},
        {"cmd=a a= b= c= d= e= f= g= h= i= j= k= l= m= n= o= p= q=\n", "more than 16"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(parse(cases[i][0]), PMI_MALFORMED);
        assert_non_null(strstr(error.text, cases[i][1]));
    }
}

static void a_line_may_fill_the_buffer_but_no_more(void **state)
{
    (void)state;
    assert_int_equal(parse("cmd="), PMI_INCOMPLETE);
    for (size_t length = strlen("cmd="); length < PMI_LINE_BYTES - 1; length++)
        assert_int_equal(feed("x", 1), PMI_INCOMPLETE);
    struct pmi_reader almost_full = reader;
    assert_int_equal(feed("\n", 1), PMI_MESSAGE);
    reader = almost_full;
    assert_int_equal(feed("x", 1), PMI_MALFORMED);
}

static void integers_are_whole_and_in_range(void **state)
{
    (void)state;
    static const char *const bad[] = {
        NULL, "", "-", "1x", "0x1", "2147483648", "99999999999999999999"};
    int value = 0;
    assert_true(pmi_parse_integer("-2147483648", INT_MIN, INT_MAX, &value));
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(pmi_parse_integer(bad[i], INT_MIN, INT_MAX, &value));
    assert_int_equal(value, INT_MIN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_may_be_empty_or_hold_spaces_and_equals_signs),
        cmocka_unit_test(lines_survive_any_split),
        cmocka_unit_test(malformed_lines_are_refused_with_the_cause),
        cmocka_unit_test(a_line_may_fill_the_buffer_but_no_more),
        cmocka_unit_test(integers_are_whole_and_in_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
