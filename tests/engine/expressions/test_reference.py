from scripts.write_function_reference import PAGE, page


def test_every_example_gives_the_result_that_the_manual_shows():
    assert PAGE.read_text("utf-8") == page(), "Run scripts/write_function_reference.py"
