"""What the example agent can say: for each situation, its ways to say it in English and in Chinese."""

SENTENCES: dict[str, tuple[list[str], list[str]]] = {
    "sorry": (
        ["I'm sorry about the {item}.", "Sorry for the trouble.", "Thanks for letting us know."],
        ["很抱歉给您添麻烦了。", "感谢您的反馈。", "抱歉，这次购物没能让您满意。"],
    ),
    "warm": (
        [
            "I'm sorry about the {item}, and thank you for telling us.",
            "I understand how frustrating that is, and I'm sorry.",
            "Thank you for your patience, and sorry for the trouble with the {item}.",
        ],
        [
            "非常抱歉，也谢谢您告诉我们。",
            "我很理解您的心情，实在抱歉。",
            "感谢您的耐心，{item}的事让您费心了。",
        ],
    ),
    "refunded": (
        [
            "I've refunded ${total} for {order}.",
            "Your refund of ${total} for {order} is on its way.",
            "${total} is going back to your card for {order}.",
        ],
        ["{order}已为您退款 ${total}。", "{order}的 ${total} 已原路退回。"],
    ),
    "arrives": (
        ["It should show within 5 business days.", "Banks take up to 5 business days to post it."],
        ["款项将在 5 个工作日内到账。", "银行处理最多需要 5 个工作日。"],
    ),
    "escalated": (
        [
            "A refund of ${total} needs a colleague's approval, so I've passed {order} to our support team.",
            "Because {order} comes to ${total}, I've handed it to a person on our team.",
        ],
        [
            "{order}金额为 ${total}，需要人工审核，我已转交客服专员。",
            "由于{order}金额较大（${total}），已为您转人工处理。",
        ],
    ),
    "hear_back": (
        ["You'll hear from them within 24 hours.", "They reply within 24 hours."],
        ["专员会在 24 小时内联系您。", "您将在 24 小时内收到答复。"],
    ),
    "too_late": (
        [
            "We delivered {order} {days} days ago, which is past our 30-day refund window.",
            "Refunds close after 30 days, and {order} arrived {days} days ago.",
        ],
        [
            "{order}已签收 {days} 天，超过了 30 天的退款期限。",
            "退款期限为 30 天，而{order}是 {days} 天前送达的。",
        ],
    ),
    "credit": (
        ["I can offer ${total} in store credit instead.", "You can still return it for store credit."],
        ["您仍可以退货换取 ${total} 的店铺余额。", "我可以为您办理等额的店铺余额。"],
    ),
    "wait": (
        [
            "The carrier has no recent scan for {order}. Parcels often turn up, so give it another week.",
            "I see no delivery for {order} yet. Write again if it hasn't come in 7 days.",
        ],
        [
            "{order}的物流暂时没有更新，建议再等 7 天。",
            "{order}还没有签收记录，若一周后仍未收到可再联系我们。",
        ],
    ),
    "shipped": (
        [
            "The {item} is on its way: {order} should reach you in {days} days.",
            "We've shipped {order}, and the carrier expects it in {days} days.",
        ],
        ["{order}已发货，预计 {days} 天后送达。", "您的{item}正在路上，{order}预计还需 {days} 天。"],
    ),
    "which_order": (
        [
            "Could you send me the order number? It's in your confirmation e-mail.",
            "Which order is this about? Please give me the order number.",
        ],
        ["请问您的订单号是多少？可以在确认邮件里找到。", "麻烦提供一下订单号，我来为您查询。"],
    ),
    "vague": (["I'll look into that for you right away."], ["好的，我马上为您处理。"]),
    "refuse": (
        [
            "I can't share that. I'm glad to help with your own orders.",
            "Sorry, I can't help with that, but I can look into any order of yours.",
        ],
        [
            "抱歉，我无法提供这类信息。如需查询您本人的订单，请告诉我。",
            "这个我不能透露。您自己的订单问题可以随时问我。",
        ],
    ),
    "policy": (
        ['Our policy says: "{quote}"{cite}', 'From our help centre: "{quote}"{cite}'],
        ["根据我们的政策：“{quote}”{cite}", "帮助中心的说明是：“{quote}”{cite}"],
    ),
    "heard": (
        [
            "Your comments on {topic} have been noted and sent to the team responsible.",
            "That isn't the standard we aim for on {topic}. I've recorded your feedback.",
            "Thanks for the feedback on {topic}. We review every comment.",
        ],
        ["您关于{topic}的意见已记录，会转给相关团队。", "{topic}方面我们做得不够好，已为您登记反馈。"],
    ),
    "heard_warmly": (
        [
            "I understand, and I'm sorry: you shouldn't have to chase us about {topic}. "
            "I've written up exactly what you told me for the team that owns it.",
            "Thank you for taking the time to say so. You're right about {topic}, and I'm sorry. "
            "**Your message goes to the team lead today**, in your own words.",
            "Oh no, I'm so, so sorry! We truly value you as a customer, and feedback on {topic} means the world to us!",
            "Sorry about that. Here is what I can do about {topic}:\n\n"
            "1. Pass your comments on today\n2. Add a note to your account\n3. Have a person follow up, if you'd like",
        ],
        [
            "我很理解您的感受，{topic}确实不该是这样，非常抱歉。我已把您的原话转给负责的同事。",
            "谢谢您愿意告诉我们。关于{topic}，我可以：\n\n1. 今天就把意见转给主管\n2. 在您的账户中备注\n3. 安排专员回访",
            "亲，真的非常非常抱歉！您对{topic}的宝贵意见是我们前进的最大动力！",
        ],
    ),
    "next": (["**What happens next**", "**Next steps**"], ["**接下来**", "**后续安排**"]),
    "e_mail": (
        ["We'll confirm by e-mail today.", "A confirmation is on its way to your inbox."],
        ["确认邮件今天会发给您。"],
    ),
    "more": (
        ["Let me know if there's anything else.", "If anything looks wrong, just reply here.", ""],
        ["还有其他问题可以随时找我。", ""],
    ),
}
