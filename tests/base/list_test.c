/* The intrusive list. */
#include "unit.h"

#include "base/list.h"

struct item {
    int digit;
    struct list link;
};

static struct list list;
static struct item items[4];

static int digits(void)
{
    int number = 0;
    LIST_EACH (struct item, item, &list, link)
        number = number * 10 + item->digit;
    return number;
}

static void fill(void)
{
    list_init(&list);
    for (size_t i = 0; i < COUNT_OF(items); i++) {
        items[i].digit = (int)i + 1;
        list_append(&list, &items[i].link);
    }
}

static void members_keep_their_order(void **state)
{
    (void)state;
    fill();
    assert_int_equal(digits(), 1234);
    list_remove(&items[3].link);
    list_remove(&items[3].link);
    assert_int_equal(digits(), 123);
    list_append(&items[0].link, &items[3].link);
    assert_int_equal(digits(), 4123);
    assert_ptr_equal(LIST_FIRST_OF(&list, struct item, link), &items[3]);
}

static void a_visit_may_remove_its_member(void **state)
{
    (void)state;
    fill();
    LIST_EACH (struct item, item, &list, link)
        list_remove(&item->link);
    assert_int_equal(digits(), 0);
    assert_true(list_is_empty(&list));
    assert_null(LIST_FIRST_OF(&list, struct item, link));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(members_keep_their_order),
        cmocka_unit_test(a_visit_may_remove_its_member),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
