"""The pieces that the demo's synthetic posts are put together from."""


def _choices(**lines: str) -> dict[str, list[str]]:
    return {feeling: line.split("|") for feeling, line in lines.items()}


REGIONS = ("Harbour", "Old Town", "Hills")
HASHTAGS = {"zh": "#台风青鸟#", "en": "#TyphoonBluebird"}
HEADLINES = (
    "【台风青鸟最新路径】气象台发布预警，沿海{}个乡镇启动应急响应",
    "【全市停课通知】受台风影响，{}条公交线路暂停运营",
    "【防汛简报】市区{}处道路积水，相关部门正在处理",
)
CHATTER = {
    "zh": ["", "", "", "刚才", "今天", "话说", "这两天", "我发现", "说真的，", "朋友们，"],
    "en": ["", "", "", "so ", "well, ", "honestly, ", "update: ", "okay so ", "folks, "],
}
EMOJIS = {
    "zh": _choices(
        happy="[哈哈]|[嘻嘻]|😄|🎉",
        appreciated="[赞]|[心]|❤️|👍",
        angry="[怒]|😡",
        sad="[泪]|[伤心]|😭",
        scared="😱|😨",
        disgusted="[吐]|🤢",
        surprised="[吃惊]|😮",
        none="[思考]|🤔",
    ),
    "en": _choices(
        happy="😄|😊|🎉",
        appreciated="❤️|👏|🙏",
        angry="😡|🤬",
        sad="😭|😢|💔",
        scared="😱|😨",
        disgusted="🤢|🤮",
        surprised="😮|🤯",
        none="🤔|👀",
    ),
}
PHRASES = {
    "zh": {
        "everyday": _choices(
            happy="和朋友去海边散步|吃到了想念很久的火锅|考试通过了|周末去爬山|买到了演唱会门票",
            appreciated="楼下的早餐店老板人真好|新开的书店很漂亮|同事帮我改完了方案|这部电影拍得真好",
            angry="快递又被弄丢了|邻居半夜还在装修|排队被人插队|老板又让周末加班",
            sad="最好的朋友要搬走了|养了十年的猫走了|面试又没通过",
            scared="一个人走夜路|明天要做手术|电梯突然晃了一下",
            disgusted="外卖里吃出了虫子|有人在地铁上随地吐痰",
            surprised="在街上遇到了小学同学|这家店居然开了五十年",
            none="图书馆改成九点开门|地铁三号线调整了时刻表|下午在会议室开会|菜市场搬到了东街",
        ),
        "storm": _choices(
            happy="家里终于来电了|太阳出来了|学校复课了|街上的店重新开门了",
            appreciated="志愿者给我们送来了水和食物|消防员连夜救人|抢修师傅一夜没睡|邻居们一起清理街道",
            angry="停电这么多天还没人来修|停电以后物业电话一直没人接|超市趁着台风涨价|停水了也没有通知",
            sad="老家的房子被洪水淹了|门口的大树被台风吹倒了|爸妈的小店全被洪水毁了",
            scared="台风把窗户吹得直响|洪水涨到楼下了|台风越来越近|屋顶在狂风里摇晃",
            disgusted="街上的垃圾泡在污水里发臭|水龙头流出来的全是泥",
            surprised="台风一夜之间转向了|海浪居然比路灯还高",
        ),
        "reaction": _choices(
            happy="太开心了|心情特别好|好幸福|真高兴|哈哈哈好快乐",
            appreciated="真心感谢|太棒了，点赞|好喜欢|向你们致敬|谢谢你们",
            angry="气死我了|太过分了|真让人愤怒|简直火大|凭什么",
            sad="好难过|真的很伤心|忍不住哭了|心里好难受",
            scared="好害怕|太可怕了|吓得睡不着|真的很恐惧|心里好慌",
            disgusted="太恶心了|真让人反胃|恶心得想吐",
            surprised="太惊讶了|真没想到|简直不敢相信|震惊了",
            none="记录一下|详情见通知|供大家参考",
        ),
    },
    "en": {
        "everyday": _choices(
            happy="we spent the day at the beach|I passed my exam|we got concert tickets"
            "|dinner with old friends tonight|the weekend starts now",
            appreciated="the new bookshop is beautiful|my colleague stayed late to help me"
            "|the bakery saved me a loaf",
            angry="they lost my parcel again|the neighbours are drilling at midnight"
            "|the bus left early again",
            sad="my best friend is moving away|our old cat died|I did not get the job",
            scared="I have surgery tomorrow|the lift just dropped a floor",
            disgusted="there was a bug in my lunch|someone spat on the train",
            surprised="I ran into my first teacher|that shop is fifty years old",
            none="the library opens at nine|line three has a new timetable"
            "|the market moves to East Street",
        ),
        "storm": _choices(
            happy="the power is back|the sun is out again|the schools have reopened",
            appreciated="volunteers brought us food and water|the rescue crews worked all night"
            "|our neighbours cleared the street",
            angry="days into the blackout and nobody has come|nobody answers the blackout hotline"
            "|the shops doubled their prices",
            sad="we lost our home in the flood|the typhoon took the old tree"
            "|the flood ruined my parents' shop",
            scared="the typhoon is shaking the windows|the flood has reached our door"
            "|the wind is lifting the roof",
            disgusted="rubbish is rotting in the sewage|the taps are running with mud",
            surprised="the typhoon turned overnight|the waves are higher than the street lights",
            none="the typhoon warning runs until Friday|ferries are suspended for the typhoon",
        ),
        "reaction": _choices(
            happy="so happy|what a great day|feeling wonderful|this makes me so glad",
            appreciated="thank you so much|I love this|so grateful|you are amazing",
            angry="I am furious|this is outrageous|so angry right now|what idiots",
            sad="so sad|I am heartbroken|I keep crying|it hurts so much",
            scared="I am terrified|so scared|this is frightening|I am really afraid",
            disgusted="that is disgusting|so gross|it makes me sick",
            surprised="wow|I can't believe it|what a surprise|I am shocked",
            none="for the record|details in the notice|according to the website",
        ),
    },
}
