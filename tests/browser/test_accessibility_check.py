import pytest


def test_the_check_fails_on_a_serious_fault_and_not_on_a_lesser_one(new_page, axe):
    page = new_page()
    page.set_content("<html lang='en'><title>A</title><p>No landmark, and no heading.</p>")
    axe(page)
    page.evaluate("document.querySelector('p').style.color = '#ddd'")
    with pytest.raises(AssertionError, match="color-contrast"):
        axe(page)
