"""The words that search knows by heart. Other languages' stop words come from libraries."""

from dataclasses import dataclass

_ENGLISH_STOP_WORDS = """
    a about above after again all also am an and any are as at be because been before being below between both but by
    can cannot could did do does doing done down during each either else ever few for from had has have having he her
    here hers herself him himself his how i if in into is it its itself just me might more most much must my myself no
    nor not of off on once only or other our ours ourselves out over own same shall she should so some such than that
    the their theirs them themselves then there these they this those through to too under until up us very was we were
    what when where whether which while who whom whose why will with would you your yours yourself yourselves
    im ive dont didnt doesnt cant isnt thats whats u ur
    hello hey hi ok okay oh yeah yep yes nope please pls thank thanks thx lol haha
"""
_JAPANESE_STOP_WORDS = (
    "です ます まし した でし すか たか って ので から など これ それ あれ この その どこ いつ なに なん"
)
_CHINESE_STOP_WORDS = "的 了 是 在 我 你 他 她 们 們 吗 嗎 呢 吧 啊 什 么 麼 什么 什麼 哪 这 這 那 何"
STOP_WORDS = frozenset(f"{_ENGLISH_STOP_WORDS} {_JAPANESE_STOP_WORDS} {_CHINESE_STOP_WORDS}".split())
NAMES_OR_VERBS = frozenset({"will", "may", "can"})  # only the words around them tell which

# People ask "when did you buy it?" about "I bought it", and no stemmer joins the two. The base form comes first.
_IRREGULAR_FORMS = """
    become became, begin began begun, break broke broken, bring brought, build built, buy bought, catch caught,
    child children, choose chose chosen, come came, draw drew drawn, drink drank drunk, drive drove driven,
    eat ate eaten, fall fell fallen, feed fed, feel felt, fight fought, find found, fly flew flown, foot feet,
    forget forgot forgotten, get got gotten, give gave given, go went gone goes, grow grew grown, hear heard,
    hide hid hidden, hold held, keep kept, know knew known, lead led, learn learnt, leave left, lend lent, lose lost,
    make made, man men, mean meant, meet met, mouse mice, pay paid, ride rode ridden, run ran, say said, see saw seen,
    sell sold, send sent, shoot shot, sing sang sung, sit sat, sleep slept, speak spoke spoken, spend spent,
    stand stood, steal stole stolen, swim swam swum, take took taken, teach taught, tell told, think thought,
    throw threw thrown, tooth teeth, understand understood, wake woke woken, wear wore worn, win won, woman women,
    write wrote written
"""
BASE_FORMS = {form: base for base, *forms in map(str.split, _IRREGULAR_FORMS.split(",")) for form in forms}

# The libraries' lists hold these, or words that differ only by an accent, but people search for them.
_NAMES_AND_CONTENT_WORDS = "ben dan mia sara sean estado estados once été weg один два три घर दो"
NOT_STOP_WORDS = frozenset(_NAMES_AND_CONTENT_WORDS.split())


@dataclass(frozen=True)
class ChatWords:
    """The words of chat in one language, which the libraries' lists of stop words do not mark.

    Each field holds regular expressions that spaces set apart. `_` stands for a space, and accents do not count.
    """

    fillers: str = ""  # plain words, such as greetings, that are stop words too
    question_words: str = ""  # and so are the plain ones of these
    asks_when: str = ""
    asks_for_a_fact: str = ""  # in a question, which is then no small talk however everyday its other words are
    about_the_bot: str = ""  # in a question
    looks_back: str = ""  # the past tense, and "our"
    first_person: str = ""
    possessives: str = ""  # after these, a word such as "dad" is no nickname
    continuation: str = ""  # begins a question that goes on from the last
    refers_back: str = ""
    framing: str = ""  # plain words that ask for a memory, and say nothing of which
    times: str = ""  # plain words
    pleasantries: str = ""  # plain words, of which small talk is made
    concludes: str = ""  # settles a discussion, or changes its outcome
    changes: str = ""  # may change it, but is too common to count without a word of that outcome


CHAT_WORDS = {
    "en": ChatWords(
        question_words="what when where who which how why",
        asks_when="when how_long (?:what|which)_(?:year|month|day|date|time)",
        asks_for_a_fact="where when who whose which we our my",
        about_the_bot="(?:do|did|are|were|have|to)_you your",
        looks_back="did was were said our we again remember recall remind",
        first_person="i my mine",
        possessives="my your his their",
        continuation="and but what_about how_about",
        refers_back="it that those they them their he him his she her",
        framing="""remember recall remind mention say tell talk know happen anyone someone kind type
            ask suggest think describe discuss explain respond reply react according""",
        times="""yesterday today tonight tomorrow ago last next recently week weekend month year
            monday tuesday wednesday thursday friday saturday sunday""",
        pleasantries="""good morning afternoon evening night day weekend today nice great cool awesome amazing perfect
            lovely love well fine sorry bye goodbye see later soon welcome cheers wow funny joke sounds going things
            feeling help helpful lot happy everyone sleep friend bot right sure really best new tell
            worries problem np""",
        concludes=r"""final(?:ly)? decided settled agreed booked confirmed cancell?ed postponed it_is(?=[.!,]|\W*$)
            go(?:ing)?_with change_of_plans? let.?s_do_(?:that|it) sorted(?=[.!,]|\W*$)""",
        changes="instead moved moving rescheduled changed? closed no_longer correction",
    ),
    "es": ChatWords(
        fillers="hola buenas buenos gracias vale dale favor adiós chao tal bien q jaja jajaja jeje",
        question_words="qué cuándo dónde adónde quién quiénes cuál cuáles cuánto cuánta cuántos cuántas cómo por_qué",
        asks_when="cuándo cuánto_tiempo qué_(?:año|mes|día|fecha|hora)",
        asks_for_a_fact="dónde adónde cuándo quién cuál mis?",
        looks_back=r"""fue era dijo hizo había nuestr[oa]s? recuerd\w+ acuerdas?
            \w{2,}(?:amos|imos|aste|iste|aron|eron|aban?)""",
        first_person="yo mis? dije",
        possessives="mi tu su",
        continuation="y pero",
        refers_back="eso esa ese ella ellos ellas allí ahí",
        framing="recuerdas acuerdas mencionó dijo dije dijimos dijeron decir habló sabes pasó alguien",
        times="""ayer anoche hoy mañana pasado próximo semana mes año
            lunes martes miércoles jueves viernes sábado domingo""",
        pleasantries="días día tardes noches hoy genial perfecto guay luego pronto todos amigo chiste va",
        concludes=r"decidido definitiv\w+ al_final quedamos reservad[oa] confirmad[oa] cancelad[oa] cambio_de_planes",
    ),
    "pt": ChatWords(
        fillers="é olá oi obrigado obrigada valeu favor tchau sim bom boa tudo bem tá pra vc q kkk kkkk rs",
        question_words="o_que que quando onde aonde cadê quem qual quais quanto quanta quantos quantas como por_que",
        asks_when="quando quanto_tempo que_(?:ano|mês|dia|data|horas?)",
        asks_for_a_fact="onde aonde quando quem qual meus? minhas?",
        looks_back=r"""foi era disse fez tinha noss[oa]s? a_gente lembr\w+
            (?!estou)\w{2,}(?:ou|iu|[aei]mos|[aei]ram|avam?)""",
        first_person="eu meus? minhas?",
        possessives="meu minha teu tua seu sua",
        continuation="e mas",
        refers_back="isso essa esse el[ea]s? del[ea]s? lá",
        framing="lembra mencionou disse disseram dizer falou sabe aconteceu alguém gente",
        times="ontem hoje amanhã passado próximo semana mês ano segunda terça quarta quinta sexta sábado domingo",
        pleasantries="dia tarde noite hoje legal ótimo perfeito beleza logo pessoal amigo piada vai",
        concludes=r"decidido definitiv\w+ fechado combinado reservad[oa] confirmad[oa] cancelad[oa] mudança_de_planos",
    ),
    "de": ChatWords(
        fillers="dass unser unsere unserem unseren hallo moin servus danke bitte tschüss ja nein guten mal",
        question_words=r"was wann wo wohin woher worüber wer wen wem wessen welche[mnrs]? wie warum wieso",
        asks_when="wann wie_lange welche[mnrs]?_(?:jahr|monat|tag|datum)",
        asks_for_a_fact=r"wo wohin wann wer welche[mnrs]? wir mein\w*",
        looks_back=r"waren war hatten? sagte gesagt hat haben wir unser\w* nochmal erinner\w+ weißt_du_noch",
        first_person=r"ich mein(?:e[mnrs]?)?",
        possessives="[mds]ein(?:e[mnrs]?)?",
        continuation="und aber was_ist_mit",
        refers_back="es er sie ihm ihn ihnen dort davon dafür (?:war|ist)_das",
        framing="erinnerst erwähnt sagte gesagt erzählt gesprochen weißt passiert jemand nochmal",
        times="""gestern heute morgen letzte nächste woche wochenende monat jahr
            montag dienstag mittwoch donnerstag freitag samstag sonntag""",
        pleasantries="gut morgen tag abend nacht heute super toll prima geht gehts bald später zusammen witz",
        concludes="endgültig entschieden beschlossen abgemacht gebucht bestätigt abgesagt planänderung",
    ),
    "ru": ChatWords(
        fillers="это наш наша наши привет здравствуйте спасибо пожалуйста пока ок ага ладно хаха ахаха",
        question_words="""что когда где куда откуда кто кого кому какой какая какое какие какую каком как почему зачем
            сколько во_сколько о_чём""",
        asks_when="когда во_сколько как_долго как(?:ом|ой|ого)_(?:году|месяце|день|числа)",
        asks_for_a_fact="где куда когда кто мы мо[йяёю]",
        looks_back=r"мы наш\w* помни\w+ напомни\w* был[аио]? \w{2,}[аеияу]л[аио]?(?:сь|ся)?",
        first_person="я меня мне мо[йяёю]",
        possessives="(?:мо|тво)(?:[йяю]|его|ей|ему)",
        continuation="а и но",
        refers_back="это он[аи]? его её их там",
        framing="помнишь напомни упоминал сказал говорил рассказывал знаешь случилось",
        times="""вчера сегодня завтра назад прошлый следующий неделя выходные месяц год
            понедельник вторник среда четверг пятница суббота воскресенье""",
        pleasantries="доброе добрый утро день вечер спокойной ночи дела отлично класс круто всем анекдот",
        concludes=r"решено решили окончательн\w+ договорились итого забронирова\w+ отмен\w+",
    ),
    "hi": ChatWords(
        fillers="हम हमने मैंने मुझे मेरा मेरी मेरे हमारा हमारी हमारे थीं हूँ नमस्ते धन्यवाद शुक्रिया हाँ जी ठीक अच्छा",
        question_words="क्या कब कहाँ कौन किसने किसको किस कितना कितनी कितने कैसे कैसा क्यों",
        asks_when="कब कितने_बजे किस_(?:साल|महीने|दिन|तारीख)",
        asks_for_a_fact="कहाँ कब कौन मेर[ाीे]",
        looks_back=r"था थीं? थे हम\w* याद \w*ने",
        first_person="मैं मैंने मुझे मेर[ाीे]",
        possessives="(?:मेर|तेर|तुम्हार|आपक|उसक)[ाीे]",
        continuation="और लेकिन",
        refers_back=r"वह वो वे उस\w* उन\w* वहाँ",
        framing="याद बताया बताओ बोला पता बात",
        times="कल आज परसों पिछले अगले हफ़्ते महीने साल सोमवार मंगलवार बुधवार गुरुवार शुक्रवार शनिवार रविवार",
        pleasantries="सुप्रभात शुभ रात्रि दिन हाल बढ़िया दोस्त",
        concludes="तय पक्का फ़ाइनल बुक रद्द",
    ),
}
# It has no stemmer, and is mixed with English, so it is read wherever English is. Its words are all indexed.
ROMANISED_HINDI = ChatWords(
    fillers="hai hain hu ka ki ke ko nahi nhi bhi aur toh mein bhai yaar kal",
    question_words="kya kab kahan kaun kisne kitna kitne kaise kyun",
    asks_when="kab",
    looks_back="tha thi humne hamne maine mera meri yaad",
    concludes="pakka",
)
# No space marks where these begin and end, so they count anywhere, and in every group.
JAPANESE_AND_CHINESE = ChatWords(
    asks_when="いつ 什么时候 什麼時候",
    looks_back="っけ た[?かの] 覚え 记得 記得 我们 我們",
    first_person="私 僕 俺 我",
    refers_back="それ その あれ 彼 那 他 她 它",
    times="昨日 今日 明日 先週 来週 昨天 今天 明天 上周 下周 去年",
    pleasantries="おはよう こんにちは こんばんは おやすみ ありがとう 元気 你好 早上好 晚安 谢谢 謝謝",
    concludes="決定 決まり 確定 中止 决定 确定 取消",
)
