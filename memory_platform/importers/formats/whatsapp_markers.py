"""What WhatsApp writes into a message in place of media, deletions and calls, in the phone's language.

An iPhone puts a direction mark before its own words, in any language. Android has only the words.
"""

import re
from typing import NamedTuple

MARKS = "\u200e\u200f\u202a\u202b\u202c\u2066\u2067\u2068\u2069"
WITHOUT_MARKS = dict.fromkeys(map(ord, MARKS))

# Parts of the words for "media", "omitted" and "edited". They count only inside angle brackets.
_MEDIA_STEMS = (
    "medi|médi|mèdi|mídi|mēdi|medy|meedi|меди|меді|мэды|πολυμέσ|מדיה|وسائط|رسانه|میڈیا|मीडिया|মিডিয়া|สื่อ|phương tiện"
    "|メディア|미디어|媒体|媒體|影音|省略|忽略|omit|omis|omess|ausgeschlossen|weggela|ocult|anexado"
)
_EDIT_STEMS = (
    "edit|bearbeitet|modifi|bewerkt|edytow|redig|muokat|uprav|szerkeszt|uređ|düzenlen|измен|змінен|редаг|редакт"
    "|επεξεργ|τροποπ|נערכ|تعديل|ویرایش|एडिट|संपादित|แก้ไข|chỉnh sửa|編集|수정|편집|编辑|編輯"
)
_FILE_ATTACHED = (
    "file attached|archivo adjunto|Datei angehängt|fichier joint|arquivo anexado|ficheiro anexado|file allegato"
    "|bestand bijgevoegd|файл добавлен|dosya ekli|file terlampir|文件附件|附件檔案"
)
_DELETED = """
    This message was deleted|You deleted this message
    Diese Nachricht wurde gelöscht|Du hast diese Nachricht gelöscht
    Se eliminó este mensaje|Eliminaste este mensaje|Este mensaje fue eliminado
    Ce message a été supprimé|Vous avez supprimé ce message
    Mensagem apagada|Essa mensagem foi apagada|Esta mensagem foi apagada|Você apagou esta mensagem
    Você apagou essa mensagem|Apagou esta mensagem
    Questo messaggio è stato eliminato|Hai eliminato questo messaggio
    Dit bericht is verwijderd|U hebt dit bericht verwijderd|Je hebt dit bericht verwijderd
    Det här meddelandet har raderats|Du raderade det här meddelandet|Denne meldingen ble slettet
    Denne besked blev slettet|Tämä viesti poistettiin|Poistit tämän viestin
    Ta wiadomość została usunięta|Usunąłeś tę wiadomość|Usunęłaś tę wiadomość|Tato zpráva byla odstraněna
    Данное сообщение удалено|Вы удалили данное сообщение|Это сообщение удалено|Это сообщение было удалено
    Вы удалили это сообщение|Це повідомлення видалено|Ви видалили це повідомлення
    Bu mesaj silindi|Bu mesajı sildiniz|Bu mesajı sildin
    Pesan ini telah dihapus|Pesan ini dihapus|Anda menghapus pesan ini|Tin nhắn này đã bị xóa
    تم حذف هذه الرسالة|لقد حذفت هذه الرسالة
    הודעה זו נמחקה|מחקת את ההודעה הזו
    यह संदेश हटा दिया गया|आपने यह संदेश हटा दिया|यह मैसेज डिलीट कर दिया गया
    ข้อความนี้ถูกลบแล้ว|คุณลบข้อความนี้
    このメッセージは削除されました|メッセージを削除しました
    삭제된 메시지입니다|이 메시지는 삭제되었습니다|메시지를 삭제했습니다
    此消息已删除|此消息已被删除|这条消息已被删除
    消息已删除|信息已删除|你删除了这条消息|您已删除此消息|你已删除这条消息
    此訊息已刪除|此訊息已被刪除|你已刪除此訊息|您已刪除此訊息|你已刪除這則訊息
"""
# Android writes "null" for a call, and for what could be seen only once.
_NOTICES = """
    null|Missed voice call|Missed video call|Missed group voice call|Missed group video call|live location shared
    Waiting for this message|Waiting for this message. This may take a while
    Verpasster Sprachanruf|Verpasster Videoanruf|Warte auf diese Nachricht
    Llamada perdida|Llamada de voz perdida|Videollamada perdida|Esperando este mensaje|Esperando el mensaje
    Appel vocal manqué|Appel vidéo manqué|En attente de ce message
    Chamada de voz perdida|Chamada de vídeo perdida|Ligação de voz perdida|Aguardando mensagem|Aguardando esta mensagem
    Chiamata vocale persa|Videochiamata persa|In attesa del messaggio|Gemiste spraakoproep|Gemiste video-oproep
    Пропущенный аудиозвонок|Пропущенный видеозвонок|Пропущенный голосовой вызов|Ожидание сообщения
    Cevapsız sesli arama|Cevapsız görüntülü arama|Cevapsız görüntülü grup araması|Bu mesaj bekleniyor
    Panggilan suara tak terjawab|Panggilan video tak terjawab|مكالمة صوتية فائتة|مكالمة فيديو فائتة
    不在着信|ビデオ通話の不在着信|부재중 음성통화|부재중 영상통화|未接语音通话|未接视频通话|未接語音通話|未接視訊通話
"""


def _plain(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".。।")


_WHOLE_MESSAGES = {
    _plain(phrase): reason
    for phrases, reason in ((_DELETED, "deleted messages"), (_NOTICES, "system notices"))
    for phrase in re.split(r"[|\n]", phrases.strip())
}
# The app's words are several, or in a script without spaces. "<edit>" is somebody's own.
_SEVERAL_WORDS = r"(?=[^<>\n]{0,60}[^\x00-\x1f!-~])"
_EDITED = re.compile(
    rf"\s?(?:\u200e<[^<>\n\d]{{1,60}}>|<{_SEVERAL_WORDS}[^<>\n:]{{0,50}}(?:{_EDIT_STEMS})[^<>\n:]{{0,30}}>)\Z",
    re.IGNORECASE,
)
_ATTACHMENT = re.compile(
    rf"\A<{_SEVERAL_WORDS}[^<>\n]{{0,40}}(?:{_MEDIA_STEMS})[^<>\n]{{0,40}}>(?=\n|\Z)"
    rf"|\A[^\n]{{1,200}}\.\w{{2,5}} ?[(（](?:{_FILE_ATTACHED})[)）]"
    r"|\A[A-Z]{3}-\d{8}-WA\d{4}\.\w{0,5} ?[(（][^()\n]{1,40}[)）]"
    r"|<attached: [^<>\n]{1,200}>|<[^<>\n]{0,30}\d{8}-[^<>\n]{1,200}\.\w{2,5}[^<>\n]{0,30}>"
    r"|\A[^:\n]{1,20}: https://maps\.google\.com/\?q=[-\d.,]{3,50}\Z"
    r"|(?:\A|\u200e)(?:image|video|audio|sticker|GIF|document|Contact card) omitted\Z",
    re.IGNORECASE,
)
_AFTER_A_CAPTION = re.compile(r"\u200e[^\u200e\n]{1,60}\Z")


class Typed(NamedTuple):
    text: str
    # Why all or part of the message is left out.
    reason: str | None


def typed_in(message: str, *, is_iphone: bool, is_marked: bool) -> Typed:
    """An iPhone starts the line of a message with media with a direction mark too: it `is_marked`."""
    whole = message.strip()
    if len(whole) > 1 and whole.endswith(">"):
        whole = whole[:-200] + _EDITED.sub("", whole[-200:])
    text, attachments = _ATTACHMENT.subn("", whole.lstrip(MARKS))
    if is_iphone and is_marked and not attachments and not _WHOLE_MESSAGES.get(_plain(text)):
        text, attachments = _AFTER_A_CAPTION.subn("", whole)
    text = text.translate(WITHOUT_MARKS).strip()
    if attachments:
        return Typed(text, "attachments")
    if len(text) < 100 and (reason := _WHOLE_MESSAGES.get(_plain(text))):
        return Typed("", reason)
    if is_iphone and whole.startswith("\u200e"):
        return Typed("", "system notices")
    return Typed(text, None)
