"""Chat shows what the log holds, whatever the model or the reader does."""

import threading

from memory_platform.server.console.browsing import Browsing
from tests.support.scripted_llm import DONE, chunk


def chat_of(persona):
    return [each.text for each in Browsing(persona).messages("chat")]


def test_a_message_that_the_model_refuses_stays_through_a_reload_and_is_logged_once(console, persona, llm):
    llm.fail(400, "the model is unwell")
    console.open("chat", persona)
    console.say("Good morning.")
    console.wait_for("the model is unwell")
    shown = console.open("chat", persona)
    assert ("Good morning." in shown, "unanswered" in shown, "the model is unwell" in shown) == (True, True, True)
    llm.say("Good morning ", "to you.")
    console.click("Try again")

    assert "Try again" not in console.wait_for("Why this reply?")
    assert chat_of(persona) == ["Good morning.", "Good morning to you."]
    assert str(llm.requests[-1]["messages"]).count("Good morning.") == 1
    assert (console.page.locator(".said").count(), console.page.get_by_label("Message").input_value()) == (2, "")


def test_a_model_that_hangs_is_stopped_and_one_that_is_cut_off_is_marked_for_good(console, persona, llm):
    persona.set("verifier", "relaxed")
    persona.set("own_name", "Ines")
    llm.hang(after="Let me think")
    llm.stream([chunk("People call me")])
    llm.say("My name is Bob. I come from", finish_reason="length")
    console.open("chat", persona)
    console.say("What is your name?")
    console.wait_for("Let me")
    console.click("Stop")
    assert "Let me" not in console.wait_for("unanswered")
    console.click("Try again")
    console.page.locator(".said .failure").wait_for()
    assert chat_of(persona) == ["What is your name?"]
    console.click("Try again")
    console.wait_for("Why this reply?")

    shown = console.open("chat", persona)
    assert ("wrong name" in shown, "cut off" in shown, "reply_tokens raises it" in shown) == (True, True, True)
    assert (len(chat_of(persona)), llm.hanging) == (2, 0)


def test_a_reply_goes_on_while_the_reader_leaves_and_reloads(console, persona, llm):
    released = threading.Event()

    def slowly():
        yield chunk("The tide turns ")
        released.wait(60)
        yield from (chunk("at noon."), chunk(None, "stop"), DONE)

    persona.set("verifier", "relaxed")
    llm.stream(slowly())
    console.open("chat", persona)
    console.page.get_by_label("Your name").fill("Ana")
    console.say("When does the tide turn?")
    console.wait_for("The tide")
    console.page.get_by_label("Message").fill("And tomorrow")
    console.click("Mood", "link")
    console.page.reload()
    console.click("Chat", "link")
    assert "Stop" in console.wait_for("The tide")
    released.set()

    assert "The tide turns at noon." in console.wait_for("Why this reply?")
    assert console.page.get_by_label("Message").input_value() == "And tomorrow"
    assert "Nothing has been said" in console.click("New conversation")
    assert console.page.get_by_label("Your name").input_value() == "Ana"
