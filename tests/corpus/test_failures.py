import pytest

from csi.corpus.downloading.failures import classify

# What YouTube and yt-dlp say, as users have reported it.
MESSAGES = {
    "throttled": [
        "Video unavailable. This content isn't available, try again later. Your account has been rate-limited by "
        "YouTube for up to an hour.",
        "Unable to download webpage: HTTP Error 429: Too Many Requests",
    ],
    "blocked": [
        "Sign in to confirm you\u2019re not a bot. Use --cookies-from-browser or --cookies for the authentication.",
        "Video unavailable. YouTube is requiring a captcha challenge before playback",
        "All player responses are invalid. Your IP is likely being blocked by Youtube",
    ],
    "setup": [
        "No supported JavaScript runtime could be found.",
        "Requested format is not available. Use --list-formats for a list of available formats",
        "unable to download video data: HTTP Error 403: Forbidden",
        "Video unavailable. This content isn\u2019t available.",
        "The following content is not available on this app.. Watch on the latest version of YouTube.",
        "Unable to download API page: [Errno -3] Temporary failure in name resolution",
    ],
    "gone": [
        "Private video. Sign in if you've been granted access to this video",
        "Video unavailable. This video has been removed by the uploader",
        "Video unavailable. This video is no longer available because the YouTube account associated with this video "
        "has been terminated.",
        "Video unavailable. This video is no longer available due to a copyright claim by SME",
        "Unable to download webpage: HTTP Error 410: Gone",
    ],
    "restricted": [
        "This video contains content from SME, who has blocked it in your country on copyright grounds.",
        "This video is not available in your country due to a copyright claim by NPG Music Publishing.",
        "The uploader has not made this video available in your country.",
        "Sign in to confirm your age. This video may be inappropriate for some users.",
        "Join this channel to get access to members-only content like this video, and other exclusive perks.",
    ],
    "transient": [
        "unable to download video data: HTTP Error 503: Service Unavailable",
        "The read operation timed out",
        "The downloaded file is empty",
    ],
    "disk": ["unable to write data: [Errno 28] No space left on device", "[Errno 122] Disk quota exceeded"],
    "unclear": ["Video unavailable", "Unsupported URL: https://example.org/captcha/404"],
}


@pytest.mark.parametrize(("expected", "text"), [(kind, text) for kind, texts in MESSAGES.items() for text in texts])
@pytest.mark.parametrize("video", ["dQw4w9WgXcQ", "-captcha429"])
def test_real_messages_whatever_the_video_is_called(expected, text, video):
    assert classify(f"ERROR: [youtube] {video}: {text}") == expected


def test_a_throttle_that_was_only_a_warning_explains_the_error():
    warning = "[youtube] Unable to download webpage: HTTP Error 429: Too Many Requests"
    assert classify("Video unavailable", [warning]) == "throttled"
    assert classify("Private video", ["No supported JavaScript runtime could be found."]) == "gone"


@pytest.mark.parametrize("expected", ["gone", "restricted"])
@pytest.mark.parametrize("warning", MESSAGES["throttled"] + MESSAGES["blocked"])
def test_no_warning_overrides_an_answer_about_the_video(expected, warning):
    assert {classify(text, [warning]) for text in MESSAGES[expected]} == {expected}
