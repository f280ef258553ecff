"""The stop words and irregular forms that search uses."""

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
